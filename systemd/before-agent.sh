#!/bin/bash
# Runs as root on the agent's console. It is one script, as each command of a service delays its start.

# The screen never blanks or powers down.
printf '\033[9;0]\033[14;0]'
# A line from systemd or from the kernel would scroll the figures off the screen. The signal silences systemd.
kill -s RTMIN+21 1
dmesg --console-level 1
# The starter turns before the coach is up, and only the kernel's log, which the sandbox closes, tells of that dip.
umask 022
dmesg --syslog | grep -ciE 'under-?voltage detected' >/run/softpedal-dips || true
