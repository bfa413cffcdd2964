"""Events and cues on the public drives, with the factory bundle"""

from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from benchmarks.manoeuvres import NUISANCES, as_logged, manoeuvre, speeds, spliced
from edge.coach.events import KINDS, list_events
from edge.core.readings import Columns, length, take
from edge.core.trip import Event, Profile, Setup
from edge.core.vehicle import Vehicle
from edge.inference.runtime import Models, load_models
from edge.signals.derive import movement
from edge.trips.pipeline import whole_trip
from edge.trips.summary import learn
from trainer.training.public_drives import files_by_car, read_car

SPLICES = 100
METHOD = """\
A hundred of each kind, at random places: starts of 0.3 to 0.45 g, braking of 0.35 to 0.7 g, corners of 0.4 to 0.6
g, swings every 8 to 20 s, 140 to 170 km/h, and 4,300 to 5,500 rpm. Calm stretches are ten minutes with no second
over 2.5 m/s² or 130 km/h. The jams are simulated."""
_NEEDS = {"corner": "heading_deg", "revs": "rpm"}


def events_of(readings: Columns, vehicle: Vehicle, models: Models) -> list[Event]:
    return list_events(whole_trip(as_logged(readings), Setup(vehicle), models), models.anomaly)


def found(kind: str, trips: list[tuple[Vehicle, Columns]], models: Models) -> list[bool]:
    rng, results = np.random.default_rng(len(kind)), []
    while len(results) < SPLICES:
        vehicle, readings = trips[rng.integers(len(trips))]
        at = int(rng.integers(120, length(readings)))
        part = take(readings, slice(at - 120, at + 60))
        if (speeds(part)[[0, 119, 120]] > 5).all() and not np.isnan(
            part[_NEEDS.get(kind, "lat")][120] if kind in _NEEDS else 0
        ):
            drive, seconds = spliced(part, 120, manoeuvre(kind, rng))
            own = [event for event in events_of(drive, vehicle, models) if event.kind == kind]
            results.append(any(e.second < seconds.stop and e.second + e.duration_s > seconds.start for e in own))
    return results


def run(drives: Path) -> None:
    models = load_models()
    cars = {car: read_car(car, files) for car, files in files_by_car(drives).items()}
    trips = [
        (vehicle, drive.readings) for own in cars.values() for vehicle, drive in own if length(drive.readings) > 300
    ]
    print_table(
        ["Spliced in", *KINDS], [["Found, with its kind", *(f"{np.mean(found(k, trips, models)):.0%}" for k in KINDS)]]
    )

    moves = [(vehicle, readings, movement(readings)[2]) for vehicle, readings in trips]
    calm = [
        (vehicle, take(readings, rows))
        for vehicle, readings, moved in moves
        for rows in (slice(at, at + 600) for at in range(0, length(readings) - 300, 600))
        if not (np.fmax(np.abs(moved["accel_ms2"]), np.abs(moved["lateral_ms2"]))[rows] > 2.5).any()
        and 20 < np.nanmax(moved["speed_kmh"][rows], initial=0) < 130
    ]
    rng, rows = np.random.default_rng(0), []
    for name, spoil in NUISANCES.items():
        usable = [(v, r) for v, r in calm if name != "GPS jumps" or (r["gps_speed_kmh"] > 20).any()]
        spoilt = [(vehicle, spoil(readings, rng)) for vehicle, readings in usable]
        hours = sum(length(readings) for _, readings in spoilt) / 3600
        count = sum(len(events_of(readings, vehicle, models)) for vehicle, readings in spoilt)
        rows.append((name, f"{hours:.0f}", f"{count / hours:.2f}"))
    print_table(["Put into calm stretches", "Hours", "False events an hour"], rows)

    print(METHOD)
    rates = []
    for own in cars.values():
        profile, given, seconds = Profile(), 0, 0
        for vehicle, drive in own:
            profile = learn(profile, movement(drive.readings)[2], vehicle)
            cue = whole_trip(drive.readings, Setup(vehicle, profile.gear_evidence, studied=True), models)["cue"]
            given, seconds = given + int((np.diff(cue >= 0, prepend=False) & (cue >= 0)).sum()), seconds + len(cue)
        rates.append(seconds / 60 / max(given, 1))
    print(f"A cue comes every {np.median(rates):.0f} minutes in the median car, and every {min(rates):.1f} at most.")
