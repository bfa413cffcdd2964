"""Real cars' recorded replies, through the adapter's link and the decoders"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from math import isnan
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from benchmarks.timed_wire import on_timed_wire
from edge.core.channels import in_range
from edge.sensors import pids
from edge.sensors.address import Address
from edge.sensors.profile import Format, Source, load_profile
from edge.sensors.profile_reader import CurrentSign, ProfileReader
from edge.simulator.adapter import FakeElm
from edge.simulator.recorded_car import RecordedCar
from trainer.training.ann_arbor import read_vehicle, vehicles_in

# The files' names for the values that we have a channel for, each with the factor to our unit. Kept apart from the
# product's own way of telling what a signal means, so that it can check that.
SIGNALS = {
    "VSS|FORD_VSS|(LEAF|IONIQ5|PRIUS|RAV4HYBRID)_VSS(_HD|_V.)?": ("obd_speed_kmh", 1),
    "(FORD_)?RPM": ("rpm", 1),
    "LOAD_PCT|FORD_ENG_LOAD_PCT": ("load_pct", 1),
    "LOAD_ABS|FORD_ENG_LOAD_ACT": ("absolute_load_pct", 1),
    "ECT|ECT_1": ("coolant_c", 1),
    "IAT|IAT_11|FORD_IAT_ALT2": ("iat_c", 1),
    "MAF|MAFA": ("maf_gs", 1),
    "MAP": ("map_kpa", 1),
    "FORD_MAP": ("map_kpa", 6.894757),
    "TP": ("throttle_pct", 1),
    "APP_D": ("pedal_pct", 1),
    "BARO": ("baro_kpa", 1),
    "EQ_RAT": ("lambda_ratio", 1),
    "SHRTFT1|FORD_STFT": ("short_trim_pct", 1),
    "LONGFT1|FORD_LTFT": ("long_trim_pct", 1),
    "FUEL_RATE": ("ecu_fuel_lph", 1),
    "FUEL_RATE_ALT": ("ecu_fuel_gs", 1),
    "ALCH_PCT": ("ethanol_pct", 1),
    "AAT|(IONIQ5_HVAC|PRIUS|RAV4HYBRID|LEAF)_AAT": ("ambient_c", 1),
    "ODO|FORD_PCM_VEH_ODO|(LEAF|IONIQ5|PRIUS|RAV4HYBRID)_ODO(_KM|_V.*)?": ("odometer_km", 1),
    "IONIQ5_ODO_MI": ("odometer_km", 1.609344),
    "BAT_SOC|(PRIUS|RAV4HYBRID)_SOC|(LEAF|IONIQ5)_HVBAT_SOC(_VCMS|_DISP)?": ("battery_pct", 1),
    "HEV_BATT_V|(PRIUS|RAV4HYBRID)_HVBAT_V|LEAF_HVBAT_VOLT|IONIQ5_HVBAT_HV_BATTERY_VOLTAGE": ("battery_v", 1),
    "HEV_BATT_A|(PRIUS|RAV4HYBRID)_HVBAT_C|IONIQ5_BATTERY_CURRENT": ("battery_a", 1),
}
# For the PIDs that a car supports and that were not recorded. They are not counted.
FILLING = {"obd_speed_kmh": 50, "rpm": 2000, "load_pct": 40, "maf_gs": 12, "throttle_pct": 20, "coolant_c": 90}
FILLING |= {"iat_c": 25, "map_kpa": 55}
SECONDS = 40
OUTCOMES = ("right", "wrong", "missed")


def decoded_values(car: RecordedCar, model: str) -> dict[str, list[float]]:
    """What the file says that the replies of this turn hold, without the values that no car can have."""
    truth = defaultdict(list)
    for recording in car.recordings:
        for name, text in recording.replies[car.turn % len(recording.replies)].expected_values.items():
            for channel, factor in (meaning for names, meaning in SIGNALS.items() if re.fullmatch(names, name)):
                value = float(text or 0) * factor
                value = (value - 32) / 1.8 if name == "LEAF_AAT" else value
                # The Prius files take 128 from a trim where the standard takes 100, so that neutral reads -28%.
                value += 28 if model == "Toyota-Prius" and channel.endswith("trim_pct") else 0
                truth[channel] += [value] if in_range(channel, value) else []
    return truth


def judged(file: Path, with_profile: bool, on_uds: bool = False) -> Iterator[tuple[str, str]]:
    """A channel and an outcome, for each recorded reply. Each is played to a fresh connection."""
    car, signals = RecordedCar(file), file.with_name("signals.json")
    for turn in range(max(len(recording.replies) for recording in car.recordings)):
        car.turn = turn
        truth = decoded_values(car, file.parent.name)
        filling = {name: value for name, value in FILLING.items() if name not in truth}
        elm = FakeElm(recorded=car, values=filling, dialect=pids.ON_UDS if on_uds else pids.CLASSIC)
        with on_timed_wire(elm) as (wire, source):
            if with_profile and signals.exists():
                source.profile = ProfileReader(load_profile(signals, int(file.stem)))
            source.moving = True
            ticks = wire.poll(source, SECONDS).values()
        for channel, values in ((name, truth[name]) for name in truth if is_new_reply(car, name)):
            read = {tick[channel] for tick in ticks if channel in tick and in_range(channel, tick[channel])}
            if any(all(abs(ours - value) > 0.01 + 0.001 * abs(value) for value in values) for ours in read):
                yield channel, "wrong"
            elif values:
                yield channel, "right" if read else "missed"


def is_new_reply(car: RecordedCar, channel: str) -> bool:
    """Whether a request for this channel has a reply that no earlier turn has played."""
    pattern = "|".join(names for names, (name, _) in SIGNALS.items() if name == channel)
    unplayed = (recording.replies[car.turn] for recording in car.recordings if car.turn < len(recording.replies))
    return any(re.fullmatch(pattern, name) for reply in unplayed for name in reply.expected_values)


def busiest_second(file: Path) -> tuple[int, int, float]:
    """Bus requests: to connect, then the most in a second and the mean, over five minutes with the profile."""
    signals, everything = file.with_name("signals.json"), {entry.channel: 50.0 for entry in pids.PIDS.values()}
    elm = FakeElm(recorded=RecordedCar(file), values=everything | FILLING | {"lambda_ratio": 1, "fuel_status": 2})
    with on_timed_wire(elm) as (wire, source):
        source.profile = ProfileReader(load_profile(signals, int(file.stem))) if signals.exists() else None
        source.moving = True
        wire.poll(source, 1)
        connecting = len(wire.requested_at)
        wire.poll(source, 300)
    per_second = Counter(map(int, wire.requested_at[connecting:]))
    return connecting, max(per_second.values(), default=0), per_second.total() / 300


def sign_search(folder: Path) -> Iterator[tuple[object, ...]]:
    """How soon the current's sign is found on real drives, and how often wrongly, for each half of the fleet."""
    unknown_make = Source("battery_a", "", Address("700"), "2101", Format(16))
    results = defaultdict(list)
    for place, vehicle in enumerate(vehicles_in(folder)):
        trips = read_vehicle(vehicle)[:25] if vehicle.powertrain in ("plug-in", "electric") else ()
        for readings in (trip.readings for trip in trips):
            for given in (
                (("obd_speed_kmh", "battery_v"), ("battery_v",))
                if np.isfinite(readings["battery_a"]).mean() > 0.5
                else ()
            ):
                names, sign, signs = ("battery_a", *given), CurrentSign(unknown_make), []
                for row in zip(*(readings[name].tolist() for name in names), strict=True):
                    sign.note({name: value for name, value in zip(names, row, strict=True) if not isnan(value)})
                    signs.append(sign.on_discharge)
                results[" and ".join(given), place % 2].append(signs)
    for (given_names, half), found in sorted(results.items()):
        every, wait_s = np.concatenate(found), np.median([[*signs, 1].index(1) for signs in found])
        yield (
            given_names,
            ("even", "odd")[half],
            len(found),
            f"{np.mean(every < 0):.2%}",
            f"{np.mean(every == 0):.1%}",
            wait_s,
        )


def run(drives: Path) -> None:
    models = {folder.name: sorted(folder.glob("[12]*.json")) for folder in sorted((drives.parent / "ecus").iterdir())}
    rows, missed = [], Counter[str]()
    for model, files in models.items():
        if files:
            standard = Counter(outcome for file in files for _, outcome in judged(file, with_profile=False))
            on_uds = Counter(outcome for file in files for _, outcome in judged(file, False, on_uds=True))
            results = [result for file in files for result in judged(file, with_profile=True)]
            missed.update(f"{model} {channel} {outcome}" for channel, outcome in results if outcome != "right")
            counts = (standard, on_uds, Counter(outcome for _, outcome in results))
            connecting, most, mean = map(max, zip(*map(busiest_second, files), strict=True))
            cells = (" / ".join(str(count[outcome]) for outcome in OUTCOMES) for count in counts)
            rows.append((model, len(files), *cells, connecting, most, f"{mean:.2f}"))
    first = ("Model", "Years", "Mode 01: right / wrong / missed", "As OBDonUDS", "With the profile")
    print_table((*first, "Requests to connect", "Most in a second", "Mean"), rows)
    print_table(("With the profile", "Readings"), sorted(missed.items()))
    header = ("The car gives", "Vehicles", "Trips", "Wrong sign", "None yet", "Median wait, s")
    print_table(header, sign_search(drives.parent / "ann-arbor"))
