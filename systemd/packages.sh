#!/bin/bash
# Installs the Debian packages that Raspberry Pi OS lacks. Its timer runs it until it succeeds.
set -euo pipefail
shopt -s nullglob
export DEBIAN_FRONTEND=noninteractive
debs=("$(dirname "$0")"/debs/*.deb)

present() { [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

start_gpsd() {
    if present gpsd; then
        systemctl enable --now gpsd.socket gpsd.service
    fi
}

if ! present gpsd || ! present espeak-ng; then
    # The last try may have ended at key-off.
    dpkg --configure --pending || true
    if ((${#debs[@]})); then
        dpkg --install --skip-same-version --refuse-downgrade --force-confold "${debs[@]}" || true
    fi
fi
start_gpsd
if ! present gpsd || ! present espeak-ng; then
    apt-get update -qq --error-on=any
    apt-get install -qq --fix-broken --no-remove --no-install-recommends gpsd espeak-ng
    start_gpsd
fi
sync
systemctl disable --now install-softpedal-packages.timer
