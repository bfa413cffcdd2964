#!/bin/sh
# udev runs this for a new USB serial port. gpsd does not look for a receiver that was missing when it started.
# An adapter's port must not restart it, or a loose adapter would cost the GPS too.
for port in $(sed -n 's/^DEVICES=//p' "$1" | tr -d "\"'"); do
    [ "$(readlink -f "$port")" != "$DEVNAME" ] || exec systemctl --no-block restart gpsd.service
done
