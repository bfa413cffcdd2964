"""The installed commands as real processes: the bench car, a real gpsd and the agent."""

import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from threading import Event, Thread

import numpy as np
import pytest

from edge.simulator.adapter import FakeElm
from edge.simulator.choices import BAD_REPLIES
from edge.simulator.ports import AdapterPort, Pty
from edge.simulator.receiver import sentences
from tests.support.daemons import needs_gpsd, start, start_gpsd
from tests.support.helpers import START, table, wait_for


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def softpedal(stack, *arguments, **options):
    return start(stack, sys.executable, "-m", "edge", *arguments, **options)


@needs_gpsd
def test_run_survives_bad_replies_a_reset_and_a_kill(stack, cli):
    elm = FakeElm(values={"obd_speed_kmh": 72, "rpm": 2100, "load_pct": 40, "maf_gs": 15}, fuel_code=1)
    adapter, receiver, done = stack.enter_context(AdapterPort(elm.answer, delay_s=0.02)), Pty(), Event()
    began = time.monotonic()

    def transmit():
        second = 0
        while not done.wait(max(began + second - time.monotonic(), 0)):
            fix = {"lat": 48 + second * 20 / 111_200, "lon": 11, "alt_m": 400, "gps_speed_kmh": 72, "heading_deg": 0}
            receiver.write(sentences(fix, START + second))
            second += 1
        receiver.close()

    Thread(target=transmit, daemon=True).start()
    stack.callback(done.set)
    sensors = ("--obd", adapter.name, "--gps", start_gpsd(stack, receiver.name), "--no-display")
    agent = softpedal(stack, "run", *sensors, stderr=subprocess.PIPE)

    def rows():
        return table(cli("export").stdout)

    wait_for(lambda: any(row["rpm"] and row["lat"] for row in rows()))
    assert "Stop it first" in softpedal(stack, "run", *sensors, stderr=subprocess.PIPE).communicate()[1]
    elm.faults.extend(fault for bad in BAD_REPLIES for fault in (bad, None))
    elm.faults.append("reset")
    wait_for(lambda: elm.commands.count("ATZ") == 2)
    elm.values = elm.values | {"rpm": 2200}
    wait_for(lambda: rows()[-1]["rpm"] == "2200")
    agent.kill()
    killed_at = START + time.monotonic() - began
    assert "Traceback" not in agent.communicate()[1]

    saved = rows()
    times = np.array([row["time"][:-1] for row in saved], dtype="datetime64[s]").astype(int)
    assert (np.diff(times) == 1).all()
    # Two seconds may be lost. Two more are the age of a fix and the rounding of the start.
    assert -1 < killed_at - times[-1] < 4
    assert {row["obd_speed_kmh"] for row in saved} == {"72", ""}
    assert {row["rpm"] for row in saved} <= {"2100", "2200", ""}
    assert {row["maf_gs"] for row in saved} <= {"15", ""} and {row["load_pct"] for row in saved} <= {"40", ""}
    assert [trip["open"] for trip in cli.trips()] == [True]

    agent = softpedal(stack, "run", *sensors)
    wait_for(lambda: len(cli.trips()) == 2)
    agent.send_signal(signal.SIGTERM)
    assert agent.wait(30) == 0
    first, second = cli.trips()
    assert (first["open"], second["open"], first["duration_s"]) == (False, False, len(saved))
    assert (first["vehicle"], first["clock"], first["fuel_source"], first["events"]) == (elm.vin, "gps", "maf", [])
    assert first["distance_km"] == pytest.approx(0.02 * len(saved), rel=0.02)


@needs_gpsd
def test_doctor_passes_the_bench_car(stack, cli):
    bench = softpedal(stack, "simulate", "--wifi", "--car", "diesel", "--fault", "check-engine", stdout=subprocess.PIPE)
    adapter, receiver = (bench.stdout.readline().split()[1] for _ in range(2))
    gps = start_gpsd(stack, receiver)
    wait_for(lambda: socket.socket().connect_ex(("127.0.0.1", int(gps.split(":")[1]))) == 0)
    report = " ".join(cli("doctor", "--obd", adapter, "--gps", gps).stdout.split())
    assert "diesel" in report and "P0301 P0420" in report and report.count(" OK ") == 5


def test_the_first_frame_is_drawn_before_the_slow_imports():
    # The adapter's thread may have loaded python-obd by then, but not the units library that makes it slow.
    code = """
import sys
from edge.commands import main as cli
from edge.cab.display import screen
def first(self, frame):
    print(sorted({"numpy", "pint", "onnxruntime", "sqlite_utils"} & sys.modules.keys()))
    sys.exit()
screen.Lines.show = first
cli.main(["run", "--obd", "never-opened", "--gps", "off"])
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
