#!/bin/sh
# Installed as `softpedal` or `softpedal-trainer`. Runs as that service's user, so that its files keep their owner.
name=$(basename "$0")
set -- env SOFTPEDAL_DATA=/var/lib/softpedal SOFTPEDAL_HOME=/var/lib/softpedal-trainer \
    "/opt/softpedal/current/bin/$name" "$@"
case $(id -un) in
"$name") exec "$@" ;;
root) exec /usr/sbin/runuser -u "$name" -- "$@" ;;
*) exec sudo -u "$name" -- "$@" ;;
esac
