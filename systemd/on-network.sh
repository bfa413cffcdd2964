#!/bin/sh
# NetworkManager runs this. A Wi-Fi contact may be over before the timer's next turn.
[ "$2" != up ] || exec systemctl --no-block start softpedal-sync.service
