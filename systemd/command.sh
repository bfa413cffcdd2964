#!/bin/sh
# Installed as `softpedal` or `softpedal-trainer`. Runs as that service's user, so that its files keep their owner.
name=$(basename "$0")
case $(id -un) in
"$name") as_user='' ;;
root) as_user="/usr/sbin/runuser -u $name --" as_root=env ;;
*) as_user="sudo -u $name --" as_root=sudo ;;
esac
run="$as_user env SOFTPEDAL_DATA=/var/lib/softpedal SOFTPEDAL_HOME=/var/lib/softpedal-trainer /opt/softpedal/current/bin/$name"

if [ "$name $1 $#" = "softpedal enrol 2" ] && [ -f "$2" ] && [ -n "$as_user" ]; then
    # The updater trusts only a trainer that root has named.
    $run "$@" && exec $as_root /opt/softpedal/trusted/bin/python -I -m edge.software pin "$2"
    exit
fi
exec $run "$@"
