#!/bin/bash
# Installs or upgrades Softpedal. It is safe to run again, also after a power cut.
set -euo pipefail
shopt -s nullglob
umask 022
export PATH="$PATH:/usr/sbin:/sbin"

FAILURE_FILE=softpedal-install-failed.txt
# The first console has the boot's messages, which would scroll a failure away.
PROGRESS_CONSOLE=8

usage() {
    cat <<'END'
Usage: sudo bash install.sh [OPTION]...
  --wheels DIR   The wheels. By default, the folder `wheels` beside this file.
  --trainer      Set up the trainer service, and nothing of the cab. Remembered.
  --keep-ssh     Leave the SSH server as it is. Remembered.
  --python PATH  The interpreter. By default /usr/bin/python3.
  --root DIR     Install under DIR and start nothing, for tests.
END
}

fail() {
    echo "Error: $*" >&2
    exit 1
}

# put MODE PATH: standard input becomes that file, whole or not at all.
put() {
    local file=$root$2
    mkdir -p "${file%/*}"
    install -m "$1" /dev/null "$file.part"
    cat >"$file.part"
    if cmp -s "$file.part" "$file"; then
        rm "$file.part"
    else
        sync "$file.part"
        mv "$file.part" "$file"
    fi
}

put_units() {
    local unit
    for unit in softpedal-.service.d/sandbox.conf "$@"; do
        put 644 "/etc/systemd/system/$unit" <"$kit/$unit"
    done
}

set_units() { systemctl --quiet --root="${root:-/}" "$@"; }

# live COMMAND...: only on the running system.
live() { [[ -n $root ]] || "$@"; }

read_options() {
    kit=$(cd "$(dirname "$0")" && pwd)
    root='' wheels=$kit/wheels python=/usr/bin/python3 name=softpedal keep_ssh=''
    while (($#)); do
        case $1 in
        --wheels | --python | --root)
            [[ -e ${2:-} ]] || fail "$1 needs a path that exists."
            printf -v "${1#--}" %s "$(realpath --no-symlinks "$2")"
            shift
            ;;
        --trainer) name=softpedal-trainer ;;
        --keep-ssh) keep_ssh=yes ;;
        -h | --help) usage && exit ;;
        *) fail "Unknown option $1. See --help." ;;
        esac
        shift
    done
    root=${root%/}
    opt=$root/opt/softpedal
    [[ ! -e $root/etc/systemd/system/softpedal-trainer.service ]] || name=softpedal-trainer
}

check_machine() {
    if [[ $name == softpedal-trainer ]]; then
        [[ ! -e $root/etc/systemd/system/softpedal-agent.service ]] ||
            fail "This is a cab unit, which opens no port. Put the trainer on another computer."
    elif [[ -z $root ]]; then
        [[ -e /etc/rpi-issue && $(dpkg --print-architecture) == arm64 ]] ||
            fail "A cab unit needs 64-bit Raspberry Pi OS. For the trainer service, give --trainer."
    fi
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || fail "$python must be Python 3.11 or later."
    own=("$wheels"/softpedal-*.whl) pips=("$wheels"/pip-*.whl)
    ((${#own[@]} == 1 && ${#pips[@]})) ||
        fail "$wheels must hold one wheel of softpedal, and pip's. Write it with: softpedal-trainer card DIR --software-only"
}

# releases STEP SUBJECT: the updater builds and switches with the same code.
releases() { PYTHONPATH=${own[0]} "$python" -B -S -P -m edge.software.releases "${root:-/}" "$name" "$@"; }

updater() { "$opt/trusted/bin/python" -I -m edge.software --root "${root:-/}" "$@"; }

# Beside the release in use, which it does not touch.
build_release() {
    # The updater takes this lock for each of its steps.
    exec 8<"$opt/releases"
    flock 8
    echo "Installing ${own[0]##*/}. On a Pi this takes some minutes."
    release=$(releases build "$wheels") ||
        fail "The new version does not install or run, so nothing was changed. Check the free space, and copy the wheels again."
}

switch_release() {
    local deb
    for deb in "$kit"/debs/*.deb; do
        put 644 "/opt/softpedal/releases/$release/debs/${deb##*/}" <"$deb"
    done
    # An update that is not confirmed is undone first, so that the data has a format that the card's version knows.
    [[ ! -e $opt/updating ]] || updater give-way || echo "The update under way could not be undone." >&2
    releases switch "$release"
    [[ $name != softpedal || ! -e $root/var/lib/softpedal/enrolment.json ]] || updater pin
    exec 8<&-
}

add_user() {
    {
        echo "u $name - Softpedal /var/lib/$name"
        [[ $name != softpedal ]] || printf 'm softpedal %s\n' dialout audio bluetooth
    } | put 644 "/etc/sysusers.d/$name.conf"
    systemd-sysusers --root="${root:-/}" "$name.conf"
    put 755 "/usr/local/bin/$name" <"$kit/command.sh"
}

set_up_trainer() {
    put_units softpedal-trainer.service
    set_units enable softpedal-trainer.service
    live systemctl daemon-reload
    live systemctl restart softpedal-trainer.service
}

set_up_gpsd() {
    local receiver=''
    if [[ -e $kit/receiver ]]; then
        receiver=$(<"$kit/receiver")
    elif [[ -e $root/etc/softpedal/gpsd.env ]]; then
        receiver=$(sed -n 's/^DEVICES=//p' "$root/etc/softpedal/gpsd.env")
    elif [[ -e $root/etc/default/gpsd ]]; then
        receiver=$(sed -n 's/^DEVICES=//p' "$root/etc/default/gpsd" | tr -d "\"'")
    fi
    # -b: gpsd only reads, in case that port turns out to be the adapter's.
    printf 'DEVICES=%s\nGPSD_OPTIONS=-n -b\nOPTIONS=\n' "${receiver:-/dev/ttyACM0}" | put 644 /etc/softpedal/gpsd.env
}

set_up_zone() {
    local zone
    [[ -e $kit/timezone ]] || return 0
    zone=$(<"$kit/timezone")
    if [[ -f /usr/share/zoneinfo/$zone ]]; then
        ln -sfn "/usr/share/zoneinfo/$zone" "$root/etc/localtime"
        [[ ! -e $root/etc/timezone ]] || put 644 /etc/timezone <<<"$zone"
    else
        echo "This system does not know the time zone $zone, and keeps its own." >&2
    fi
}

set_up_wifi() {
    local network
    for network in "$kit"/wifi/*.nmconnection; do
        put 600 "/etc/NetworkManager/system-connections/${network##*/}" <"$network"
    done
    if [[ -e $kit/wifi/country ]]; then
        # Raspberry Pi OS keeps the radio off until it knows the country.
        live raspi-config nonint do_wifi_country "$(<"$kit/wifi/country")" || echo "Could not set the Wi-Fi country." >&2
        live nmcli radio wifi on || true
        live nmcli connection reload || true
    fi
}

# First of all, so that a tech can look into a failure.
set_up_login() {
    [[ -e $kit/password && $name == softpedal ]] || return 0
    grep -q '^tech:' "$root/etc/passwd" || live useradd --create-home --shell /bin/bash --groups sudo,adm tech
    live chpasswd <<<"tech:$(<"$kit/password")"
    # The first-boot dialogue would take the screen and wait for a keyboard.
    set_units mask userconfig.service
    live systemctl stop userconfig.service 2>/dev/null || true
    live systemctl reset-failed userconfig.service 2>/dev/null || true
}

set_up_cab() {
    local timers=(softpedal-sync.timer install-softpedal-packages.timer update-softpedal.path)
    # gpsdctl would hand gpsd any USB serial chip, an adapter's too.
    masked=({getty,autovt}@tty1.service avahi-daemon.{socket,service} rpcbind.{socket,service} gpsdctl@.service)
    [[ -z $keep_ssh ]] || put 644 /etc/softpedal/keep-ssh </dev/null
    if [[ -e $root/etc/softpedal/keep-ssh ]]; then
        set_units unmask ssh.socket ssh.service
    else
        masked+=(ssh.socket ssh.service)
    fi
    [[ -e $root/etc/softpedal/config.toml ]] ||
        put 644 /etc/softpedal/config.toml <<<"# Settings here override those of the enrolment."
    set_up_gpsd
    set_up_wifi
    set_up_zone
    set_units mask "${masked[@]}"
    sync --file-system "$root/etc"
    live start_cab "${timers[@]}"
}

start_cab() {
    local unit
    systemctl daemon-reload
    udevadm control --reload
    # Some are not on this image. The login prompt may be the one that runs this script, so it goes with the agent's start.
    for unit in "${masked[@]}"; do
        [[ $unit == *@* ]] || systemctl stop "$unit" 2>/dev/null || true
    done
    systemctl start softpedal-enrol.service || echo "The enrolment was refused. The screen will say why." >&2
    systemctl --no-block try-restart gpsd.service 2>/dev/null || true
    systemctl --no-block try-restart softpedal-sync.service
    systemctl --no-block restart softpedal-bluetooth.service "$@"
}

is_from_card() { [[ $kit -ef $root/boot/firmware/softpedal-setup ]]; }

# Last of all: until then, each boot takes the work up again.
clear_boot_partition() {
    is_from_card || return 0
    # install-softpedal.service does its job from now on, without its delay at each boot.
    put 644 /etc/cloud/cloud-init.disabled </dev/null
    sync --file-system "$root/etc"
    rm -rf "$kit/wifi" "$kit/password" "$root/boot/firmware/$FAILURE_FILE"
    rm "$kit/install.sh"
    rm -rf "$kit"
    sync --file-system "$root/boot/firmware"
}

install_all() {
    set_up_login
    check_machine
    mkdir -p "$opt/releases"
    exec 9<"$opt"
    flock --nonblock 9 || fail "Another installation is under way. Wait for it."
    add_user
    # Before any service exists. After a power cut the enrolment's would make this folder, for root alone.
    [[ $name != softpedal ]] || install -d -m 755 "$root/etc/softpedal"
    build_release
    switch_release
    if [[ $name == softpedal ]]; then
        echo "Setting up the services, the network and the enrolment."
        set_up_cab
        clear_boot_partition
        echo "Softpedal is installed. gpsd and espeak-ng follow in the background. Check with: softpedal doctor"
        live chvt 1 || true
        live systemctl --no-block restart softpedal-agent.service
    else
        set_up_trainer
        echo "The trainer is installed. Check with: systemctl status softpedal-trainer"
    fi
}

# Nobody may be watching, so it shows its progress on the screen, and leaves a failure where a desktop can read it.
install_from_card() {
    local screen=/dev/null log status ticker
    # The coach keeps its screen during an upgrade, and whoever typed this command keeps theirs.
    if [[ ! -t 1 && ! -L $root/etc/systemd/system/multi-user.target.wants/softpedal-agent.service ]]; then
        [[ ! -w $root/dev/tty$PROGRESS_CONSOLE ]] || screen=$root/dev/tty$PROGRESS_CONSOLE
        live chvt $PROGRESS_CONSOLE || true
        live setfont -C "$screen" Lat15-TerminusBold24x12 2>/dev/null || true
    fi
    # In memory, as the card may be full.
    log=$(mktemp --tmpdir=/dev/shm)
    printf '\033cSoftpedal is being installed. Leave the power on.\n\n' >>"$screen" || true
    while sleep 5; do printf .; done >>"$screen" 2>/dev/null &
    ticker=$!
    set +e
    (
        set -eE
        trap 'echo "Error: this failed in ${FUNCNAME[0]}: $BASH_COMMAND" >&2' ERR
        install_all
    ) 2>&1 | tee -a "$log" "$screen"
    status=${PIPESTATUS[0]}
    kill "$ticker"
    if ((status)); then
        cat <<END | tee -a "$log" "$screen"

THE INSTALLATION FAILED, for the reason above. Each start tries it again.
Write the card again, or press Alt-F2 and log in as tech to look into it.
This text is also in $FAILURE_FILE on the card's boot partition.
END
        tail -n 200 "$log" | put 644 "/boot/firmware/$FAILURE_FILE"
        sync --file-system "$root/boot/firmware"
        live /usr/local/bin/softpedal notice install FAILED \
            "The card's new software was not installed. The reason is in $FAILURE_FILE on the card." 2>/dev/null
    fi
    rm "$log"
    exit "$status"
}

main() {
    read_options "$@"
    [[ -n $root || $EUID == 0 ]] || fail "This needs root. Run it with sudo."
    if is_from_card; then
        install_from_card
    else
        install_all
    fi
}

main "$@"
