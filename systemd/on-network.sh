#!/bin/sh
# NetworkManager runs this. The sync service watches that file, and ends any pause, as a Wi-Fi contact may be brief.
[ "$2" != up ] || exec touch /run/softpedal-network
