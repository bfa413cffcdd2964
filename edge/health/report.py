"""The unit's report on itself, for the trainer. It reads only notes and the board, and never opens the adapter."""

import time
from pathlib import Path

from msgspec.structs import replace

from edge.core.errors import StoreError
from edge.health.board import Board, is_installed
from edge.health.verdict import Check, as_sent, of_coach, of_crashes, of_heat, of_models, of_storage, of_supply
from edge.protocol.messages import Diagnosis
from edge.sensors.clock import boot_id
from edge.store import vitals
from edge.store.folder import agent_runs
from edge.store.installed_bundles import InstalledBundles
from edge.store.rescue import UNDONE

# The first sync of a boot can come before the coach is up. Its service is given this long to start.
STARTING_S, RESTARTING_S = 180, 60
_SENSORS = ("adapter", "ecu", "gps")


def check_coach(data: Path) -> Check:
    kept = vitals.load(data)
    if kept.reported.keeps_crashing:
        return of_crashes(kept.reported.crashes, kept.last_crash)
    if agent_runs(data):
        return of_coach("running")
    if not is_installed():
        # With no service, whoever started it may have stopped it on purpose.
        return of_coach("stopped" if kept.running or kept.crashes_in_boot else "unused")
    due_s = max(STARTING_S, kept.stopped_s + RESTARTING_S if kept.boot == boot_id() else 0)
    return of_coach("starting" if time.monotonic() < due_s else "stopped")


def check_board(data: Path, board: Board) -> list[Check]:
    tally = vitals.load(data).reported
    return [of_supply(board.under_voltage(), tally), of_heat(board.temperature_c(), tally)]


def diagnosis_of(data: Path, board: Board, by_stick: bool, card_fault: StoreError | None = None) -> Diagnosis:
    """`card_fault` is what keeps the sync itself from using the database."""
    kept = vitals.load(data)
    checks = {name: as_sent(Check(name, "skipped", "no drive has shown it yet")) for name in _SENSORS}
    checks |= {"storage": as_sent(of_storage(None, 0, "the database opens"))} | {one.name: one for one in kept.checks}
    trainer = Check("trainer", "ok", "by stick" if by_stick else "it answers")
    fresh = [check_coach(data), *check_board(data, board), trainer]
    checks |= {one.name: as_sent(one) for one in fresh}
    if card_fault:
        checks["storage"] = as_sent(of_storage(card_fault.message, 0))
    return Diagnosis(
        checks=list(checks.values()),
        tally=kept.reported,
        temperature_c=board.temperature_c(),
        wifi_dbm=None if by_stick else board.wifi_dbm(),
        idle_starts=kept.idle_starts,
        last_crash=kept.last_crash,
        damaged_databases=sum(UNDONE not in path.name for path in data.glob("damaged-*.db")),
        by_stick=by_stick,
    )


def with_models(diagnosis: Diagnosis, bundles: InstalledBundles) -> Diagnosis:
    """Adds the one check that a sync can change."""
    models = of_models(bundles)
    return replace(diagnosis, checks=[*diagnosis.checks, as_sent(models)])
