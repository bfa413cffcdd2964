"""The real gpsd and D-Bus, each started for one test."""

import os
import shutil
import socket
import subprocess

import pytest

GPSD = shutil.which("gpsd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool) and "CI" not in os.environ, reason=f"{tool} is not installed")


needs_gpsd = needs(GPSD or "gpsd")


def start(stack, *command, **options):
    process = stack.enter_context(subprocess.Popen([str(part) for part in command], text=True, **options))
    stack.callback(process.kill)
    return process


def start_gpsd(stack, device):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    start(stack, GPSD, "-N", "-n", "-b", "-S", port, device, stderr=subprocess.DEVNULL)
    return f"127.0.0.1:{port}"


def start_message_bus(stack):
    command = ["dbus-daemon", "--session", "--nofork", "--print-address", "--address=unix:tmpdir=/tmp"]
    daemon = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    stack.callback(daemon.terminate)
    return daemon.stdout.readline().strip()
