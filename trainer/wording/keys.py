"""The trainer's keys, as text."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from edge.core.measures import counted
from edge.terminal.output import table_lines
from trainer.archive.keys import Kind
from trainer.services.keys import KeysState, Replaced, Standing, UnitKeys

STANDINGS: dict[Standing, str] = {
    "newest": "has the newest keys",
    "behind": "takes the newest keys at its next sync",
    "unheard": "has not synced yet, and may be too old to take new keys",
    "too_old": "cannot take new keys until it is upgraded and has synced",
    "unknown_list": "has keys that this home lacks, as after a restore",
}
_KEEP_SAFE = "Keep two copies, away from this server: later backups have none."


def lines_of_keys(state: KeysState) -> Iterator[str]:
    yield f"List {state.key_list} of keys is in force."
    rows = [(str(key.kind), key.public[:12], str(key.since_list), key.file or "off this server") for key in state.keys]
    yield from table_lines([("Key", "Begins", "Since list", "Kept"), *rows], "<<><")
    if any(key.file for key in state.keys if key.kind == "recovery"):
        yield (
            "Whoever gets the recovery key, from this server or a backup, can take over every unit that they reach."
            " To make one that is kept elsewhere, run `softpedal-trainer keys replace software recovery --out DIR`."
        )
    others = [unit for unit in state.units if unit.standing != "newest"]
    yield f"\nUnits with this list: {len(state.units) - len(others)} of {len(state.units)}."
    if others:
        rows = [(one.vehicle_id, one.unit_id, str(one.key_list or "-"), STANDINGS[one.standing]) for one in others]
        yield from table_lines([("Vehicle", "Unit", "List", "It"), *rows], "<<><")


def lines_of_replaced(done: Replaced, leaked: bool, dry_run: bool) -> Iterator[str]:
    names = [kind if kind == "certificate" else f"{kind} key" for kind in done.kinds]
    yield f"List {done.key_list} {'would replace' if dry_run else 'replaces'} the {' and the '.join(names)}."
    following = sum(unit.standing in ("newest", "behind") for unit in done.units)
    yield f"Units known to follow: {following} of {len(done.units)}. Each trusts the old keys until its next sync."
    for kind, place in done.written.items():
        yield f"The new {kind} key {'would go to' if dry_run else 'is in'} {place}."
    if done.written:
        yield _KEEP_SAFE
    if done.cut_off:
        yield _about_cut_off(done, refused=not leaked)
        yield from (f"  {_named(unit)} {STANDINGS[unit.standing]}." for unit in done.cut_off)
    if "software" in done.kinds:
        yield "Units that take this list refuse software that the old key signed. Sign it again."
    if leaked:
        yield from _after_leak(done)
    if not dry_run:
        yield "Make a backup now. Earlier ones hold keys that the units will refuse."


def lines_of_taken_out(moved: Mapping[Kind, Path]) -> list[str]:
    if not moved:
        return ["Nothing was moved, as that is off this server already."]
    lines = [f"The {kind} key is now in {file}." for kind, file in moved.items()]
    return [*lines, _KEEP_SAFE, "Earlier backups still hold what was moved. If they are not safe, replace it."]


def _about_cut_off(done: Replaced, refused: bool) -> str:
    count = counted(len(done.cut_off), "unit")
    if refused:
        return f"Without --leaked this is refused, as it may cut off {count}:"
    loss = "the network" if "certificate" in done.kinds else "updates"
    return f"This may cut {count} off from {loss}. A unit that is cut off goes on coaching. Enrol it again."


def _after_leak(done: Replaced) -> Iterator[str]:
    if "certificate" in done.kinds and (exposed := [unit for unit in done.units if unit.sends_credential]):
        yield "These may have told the thief their credentials. Enrol them again, and revoke the old units:"
        yield from (f"  {_named(unit)}" for unit in exposed)
    if "software" in done.kinds:
        yield "A unit that has installed the thief's software needs a new card."
    if "recovery" in done.kinds:
        yield "A unit that the thief reaches first is theirs, and needs a new card. Watch which units take this list."


def _named(unit: UnitKeys) -> str:
    return f"{unit.vehicle_id} ({unit.unit_id})"
