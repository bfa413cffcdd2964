"""The live agent beside the stock agent: a minute each, on a 50 ms CAN adapter and a real gpsd, display on"""

import os
import select
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from skl2onnx import to_onnx
from sklearn.ensemble import IsolationForest, RandomForestRegressor

from benchmarks.common import SOFTPEDAL, print_table
from edge.core.readings import Columns
from edge.simulator import bench
from edge.simulator.adapter import FakeElm
from edge.simulator.car import CARS
from edge.simulator.drive import drive
from edge.simulator.driver import tempered
from edge.simulator.ports import AdapterPort, Pty
from edge.simulator.route import make_route
from edge.simulator.sense import sense

WARM_UP_S, MEASURE_S = 15, 60


def run(drives: Path) -> None:
    truth = drive(CARS["petrol"], tempered(0.4), make_route([("urban", 3), ("rural", 10)], seed=1))
    readings = sense(truth, CARS["petrol"], seed=1)
    # In the working folder, since a temporary one may be in memory, where writes are not counted.
    with TemporaryDirectory(dir=".") as folder:
        _stock_models(readings, truth, Path(folder))
        ours = [SOFTPEDAL, "run", "--obd", "{obd}", "--gps", "127.0.0.1:{gps}", "--data", folder]
        stock = [sys.executable, str(Path(__file__).with_name("stock_agent.py")), "{obd}", "{gps}", folder]
        columns = [_measure(command, readings) for command in (ours, stock)]
    rows = (
        (name, *(f"{c[name]:.2f}" for c in columns), f"{columns[0][name] / columns[1][name]:.2f}")
        for name in columns[0]
    )
    print_table(("", "Softpedal", "Stock", "Ratio"), rows)


def _stock_models(readings: Columns, truth: Columns, folder: Path) -> None:
    names = ("obd_speed_kmh", "rpm", "load_pct", "maf_gs", "throttle_pct", "map_kpa", "iat_c", "coolant_c")
    rows = np.array([readings[name] for name in names], np.float32).T
    for name, model in (("isolation", IsolationForest()), ("forest", RandomForestRegressor())):
        graph = to_onnx(model.fit(rows, truth["fuel_lph"]), rows[:1], target_opset={"": 17, "ai.onnx.ml": 3})
        (folder / f"{name}.onnx").write_bytes(graph.SerializeToString())


def _measure(command: list[str], readings: Columns) -> dict[str, float]:
    elm = FakeElm(fuel_code=1)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        gps_port = probe.getsockname()[1]
    with ExitStack() as stack:
        adapter = stack.enter_context(AdapterPort(elm.answer, delay_s=0.05))
        receiver, screen = (stack.enter_context(closing(Pty())) for _ in range(2))
        stack.callback(
            subprocess.Popen(
                ["gpsd", "-N", "-n", "-b", "-S", str(gps_port), receiver.name], stderr=subprocess.DEVNULL
            ).kill
        )
        terminal = stack.enter_context(Path(screen.name).open("wb"))
        began, first_frame_s, marks = int(time.monotonic()), 0.0, []
        for second, nmea in enumerate(bench.play(elm, readings, (), int(time.time()), seed=1), 1):
            receiver.write(nmea)
            if second == 3:
                filled = [part.format(obd=adapter.name, gps=gps_port) for part in command]
                look = os.environ | {"TERM": "linux", "COLUMNS": "60", "LINES": "20"}
                started = time.monotonic()
                agent = subprocess.Popen(filled, stdout=terminal, stderr=subprocess.DEVNULL, env=look)
                stack.callback(agent.kill)
            if second in (WARM_UP_S, WARM_UP_S + MEASURE_S):
                marks.append(np.array([*_used(agent.pid), elm.bus_requests]))
            if len(marks) == 2:
                break
            while (wait := began + second - time.monotonic()) > 0:
                if select.select([screen.fd], [], [], wait)[0] and len(os.read(screen.fd, 65536)) > 100:
                    first_frame_s = first_frame_s or time.monotonic() - started
        memory_kb = int(Path(f"/proc/{agent.pid}/status").read_text().partition("VmHWM:")[2].split()[0])
    cpu_s, written, requests = (marks[1] - marks[0]) / MEASURE_S
    return {
        "Bus requests a second": requests,
        "CPU, ms a second": 1000 * cpu_s,
        "Disk writes, kB a second": written / 1000,
        "Peak memory, MB": memory_kb / 1000,
        "First frame, s": first_frame_s,
    }


def _used(pid: int) -> tuple[float, int]:
    """CPU seconds of all its threads, and the bytes that it has sent to the disk."""
    cpu_ns = sum(int(stat.read_text().split()[0]) for stat in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return cpu_ns / 1e9, int(Path(f"/proc/{pid}/io").read_text().partition("\nwrite_bytes:")[2].split()[0])
