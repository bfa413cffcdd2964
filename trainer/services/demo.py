"""A simulated fleet with trips, units, repairs and models, for looking around."""

import logging
import time
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version

import msgspec
import numpy as np

from edge.core.measures import DAY_S
from edge.core.readings import Columns, believable, length, take
from edge.core.vehicle import Specs
from edge.logs.log import Drive
from edge.protocol.messages import Diagnosis, Health, SentCheck, SettingsReport, SoftwareReport, Tally
from edge.simulator.car import CARS
from edge.simulator.drive import drive
from edge.simulator.driver import tempered
from edge.simulator.route import Road, make_route
from edge.simulator.sense import sense
from edge.store.log_tail import stamped
from trainer.archive.catalogue import Catalogue
from trainer.archive.filing import add_recording
from trainer.archive.keys import history
from trainer.archive.listening import note_listening
from trainer.archive.periods import day_of
from trainer.archive.unit_logs import save_log
from trainer.archive.units import list_units, note_health
from trainer.grid.simulated import HABITS, Rows, as_csv, make_fleet
from trainer.records.model import Options
from trainer.records.reading import read_records
from trainer.records.storing import store_records
from trainer.releases import publishing
from trainer.services import needs, servicing
from trainer.services.savings import savings
from trainer.services.units import enrol
from trainer.servicing.due import Interval
from trainer.training.fleet import save, work_for
from trainer.training.grading import catch_up
from trainer.training.grid_model import train_grid
from trainer.training.vehicle import train_vehicle

log = logging.getLogger(__name__)

SETTINGS = '[display]\ncurrency = "EUR"\nfuel_price = 1.75\nunit_price = 120\n\n[fleet]\nsimulated = true\n'
VEHICLES, TRAINED = 91, 3
TRIPS, SPAN_DAYS, TEMPERS, DRIVERS = 6, 75, 9, 30
# Each vehicle idles for its own time before it sets off, so that idling says nothing of its driver.
MOST_LOADING_S = 90
# Every second vehicle is coached on its newer trips, and is then driven calmer by so many tempers.
COACHED_TRIPS, CALMER = 3, 2
_CAR = replace(CARS["diesel"], mass_kg=1900, drag_area_m2=0.95, peak_nm=380)
_ROUTES: tuple[list[tuple[Road, float]], ...] = (
    [("urban", 3), ("rural", 11), ("urban", 2)],
    [("urban", 2), ("motorway", 12), ("rural", 4)],
    [("urban", 4), ("rural", 6), ("motorway", 6)],
)
_SILENT = 10
_TROUBLES: dict[int, dict[str, object]] = {
    3: {"fault_codes": ["P0401", "P2002"], "check_engine": True},
    5: {"update_problem": "release 1 failed: fuel_demand.onnx does not match its hash in the manifest"},
    8: {"gps_dropout_pct": 64.0},
}
_CRASHING = 9
_SOUND = {
    "adapter": "it answers",
    "ecu": "the car answers",
    "gps": "the receiver has a fix",
    "storage": "trips are being saved",
    "coach": "it is running",
    "supply": "0 dips",
    "heat": "52 °C now, at most 61 °C",
}
_TALLY = Tally(driven_s=6 * 3600, dips=0, hottest_c=61)
_DIPS = [SentCheck("supply", "fail", "14 dips")], msgspec.structs.replace(_TALLY, dips=14)
# The checks that differ from a sound unit's, and the tally.
_SICK = {
    4: ([SentCheck("adapter", "fail", "it does not answer"), SentCheck("ecu", "skipped", "no adapter")], _TALLY),
    6: _DIPS,
    7: (
        [SentCheck("heat", "fail", "52 °C now, at most 84 °C, 47 minutes at 80 °C or more")],
        msgspec.structs.replace(_TALLY, hottest_c=84, hot_s=47 * 60),
    ),
    _CRASHING: (
        [SentCheck("coach", "fail", "it has crashed 4 times lately, the last time because it hung")],
        msgspec.structs.replace(_TALLY, crashes=4),
    ),
    _SILENT: _DIPS,
}


@cache
def _truth(temper: int, route: int) -> Columns:
    """A few drives serve the whole fleet, each with its own sensor noise. All tempers take the same roads."""
    return drive(_CAR, tempered(0.1 + 0.8 * temper / (TEMPERS - 1)), make_route(_ROUTES[route], seed=route))


def build(catalogue: Catalogue) -> None:
    (catalogue.home / "config.toml").write_text(SETTINGS)
    now, rng = int(time.time()), np.random.default_rng(0)
    listed, repairs, wear = make_fleet(3, "harsh_braking", VEHICLES, end=datetime.now(UTC).date())
    log.info("Simulating %d vehicles, with three years of repairs and %d trips.", len(listed), TRIPS * len(listed))
    # Their habits are to come from their trips.
    facts = [{name: value for name, value in vehicle.items() if name not in HABITS} for vehicle in listed]
    with catalogue.transaction():
        files = (
            read_records("vehicles.csv", as_csv(facts), "vehicles", Options()),
            read_records("repairs.csv", as_csv(repairs), "repairs", Options()),
        )
        store_records(catalogue, files)
        vehicles = [catalogue.vehicle(str(vehicle["vehicle"])) for vehicle in listed]
        tempers = (wear + 1.8) / 4 * (TEMPERS - 1)
        places = np.argsort(np.argsort(wear))
        for row, vehicle, temper, place in zip(vehicles, listed, tempers.tolist(), places.tolist(), strict=True):
            loading_s = int(rng.integers(MOST_LOADING_S))
            for number in range(TRIPS):
                coached = place % 2 == 1 and number < COACHED_TRIPS
                mood = int(np.clip(np.rint(temper - CALMER * coached + rng.normal()), 0, TEMPERS - 1))
                truth = _truth(mood, number % len(_ROUTES))
                truth = take(truth, np.maximum(np.arange(-loading_s, length(truth)), 0))
                readings = sense(truth, _CAR, int(rng.integers(2**31)), "ecu")
                thirst = (float(str(vehicle["mass_kg"])) / _CAR.mass_kg) ** 0.55
                readings = believable(readings | {"ecu_fuel_lph": readings["ecu_fuel_lph"] * thirst}, length(readings))
                day = now // DAY_S - 1 - int((number + rng.random()) * SPAN_DAYS / TRIPS)
                start, trip_id = day * DAY_S + int(rng.integers(7 * 3600, 17 * 3600)), rng.bytes(6).hex()
                driver = f"Driver {1 + place * DRIVERS // len(listed):02}" if rng.random() < 0.9 else None
                add_recording(
                    catalogue,
                    row,
                    Drive(start, readings, Specs("diesel", "manual"), "", True, trip_id, {}, trip_id, driver, coached),
                )

    log.info("Training a few vehicles' fuel models, grading the trips, and analysing the repairs.")
    for number, row in enumerate(vehicles[:TRAINED]):
        save(catalogue, train_vehicle(work_for(catalogue, row, study=number == 0)))
    for row in vehicles:
        catch_up(catalogue, row)
    train_grid(catalogue)
    savings(catalogue)
    needs.update(catalogue)
    _plan_services(catalogue, listed, now)
    # The silent unit comes first, as the trainer must have listened for it since.
    for number, row in sorted(enumerate(vehicles[:12]), key=lambda one: one[0] != _SILENT):
        sequence = publishing.publish_alone(catalogue, row) if number != 1 else 0
        enrol(catalogue, vehicle_id=row.id, urls=["localhost"])
        health = Health(sequence=0 if number in (2, 5) else sequence, free_bytes=20 * 10**9, trial_revision=0)
        keys = history(catalogue.home)[-1]
        health = msgspec.structs.replace(
            health,
            version=version("softpedal"),
            software=SoftwareReport(python="3.13", machine="aarch64"),
            settings=SettingsReport(),
            key_list=keys.number,
            key_list_id=keys.id,
            diagnosis=_diagnosis(number),
            **_TROUBLES.get(number, {}),
        )
        with catalogue.transaction():
            heard = now - 20 * DAY_S if number == _SILENT else now
            note_health(catalogue, unit := list_units(catalogue, row)[0], health, heard)
            save_log(catalogue, unit, _log(number, heard))
            for day in range(heard, now, DAY_S):
                note_listening(catalogue, day)


def _diagnosis(number: int) -> Diagnosis:
    differing, tally = _SICK.get(number, ([], _TALLY))
    checks = {name: SentCheck(name, "ok", detail) for name, detail in _SOUND.items()}
    checks |= {check.name: check for check in differing}
    return Diagnosis(list(checks.values()), tally, 52, -58, last_crash="it hung" if tally.crashes else "")


def _log(number: int, heard: int) -> list[str]:
    told = ["GPS: the receiver has a fix.", "A trip has started."]
    if number == _CRASHING:
        told = [*told, "The coach stopped: it hung."] * 4 + told
    told.append("A trip has ended.")
    return [stamped(line, heard - 240 * (len(told) - at)) for at, line in enumerate(told)]


def _plan_services(catalogue: Catalogue, listed: Rows, now: int) -> None:
    """Most vehicles were serviced within the year. The last few have only what their repairs tell."""
    servicing.set_interval(catalogue, vehicle_id=None, interval=Interval(20_000, 12))
    for number, vehicle in enumerate(listed[:-8]):
        days = 20 + 37 * number % 340
        then_km = max(100, float(str(vehicle["km"])) - (40 + 5 * (number % 6)) * days)
        day = day_of(now - days * DAY_S, None)
        servicing.record(catalogue, vehicle_id=str(vehicle["vehicle"]), day=day, odometer_km=then_km)
