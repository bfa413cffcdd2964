"""Replays logs through the command line, describes the result as text, and compares that with a reference.

`python -m tests.support.references` renews the references of the simulated drives.
"""

import os
import re
from collections import Counter, defaultdict
from itertools import groupby, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

from click.testing import CliRunner

from edge.commands.main import main
from tests.support.helpers import Cli, table

FOLDER = Path(__file__).parents[1] / "references"
LOGS = sorted(FOLDER.glob("*.csv"))
# Another CPU rounds differently. That can move a figure's last digit, or tip one second over a threshold.
RELATIVE_TOLERANCE, GEAR_SECONDS_A_MINUTE = 0.001, 1
_NUMBER = re.compile(r" *(-?\d+(?:\.\d+)?)")
_LOST = {"litres": "L", "kwh": "kWh"}
_GEARS = " | gears "


def replayed(logs, detailed=True):
    """The text for one vehicle's logs. Unless `detailed`, it holds only totals, and nothing that the logs said."""
    cli = Cli()
    with TemporaryDirectory() as scratch:
        (settings := Path(scratch, "settings.toml")).write_text('[logs]\ntimezone = "UTC"\n')
        where = "--data", Path(scratch, "data"), "--config", settings
        replay = CliRunner().invoke(main, list(map(str, ["replay", *logs, "--fast", *where])), catch_exceptions=False)
        trips, rows = cli.trips(*where), defaultdict(list)
        for row in table(cli("export", *where).stdout):
            rows[row["trip"]].append(row)
    # A log without a date takes its file's, so the order of time is not the same in every copy.
    trips.sort(key=lambda trip: (trip["duration_s"], trip["distance_km"]))
    describe = _details if detailed else _counts
    parts = ["\n".join([*_summary(trip), *describe(trip, rows[trip["id"]]), ""]) for trip in trips]
    parts += [f"refused: {Path(log).name}\n" for log in logs if f"Error: {log}" in replay.stderr]
    return "\n".join(parts)


def differences(reference, found):
    """The lines that differ by more than the tolerances, each with its number."""
    pairs = zip_longest(reference.splitlines(), found.splitlines(), fillvalue="(no line)")
    return [f"line {n}:\n- {old}\n+ {new}" for n, (old, new) in enumerate(pairs, 1) if not _agree(old, new)]


def _agree(reference, found):
    (old, _, old_gears), (new, _, new_gears) = reference.partition(_GEARS), found.partition(_GEARS)
    old, new = _NUMBER.split(old), _NUMBER.split(new)
    other_gears = sum(a != b for a, b in zip_longest(old_gears, new_gears))
    return old[::2] == new[::2] and other_gears <= GEAR_SECONDS_A_MINUTE and all(map(_close, old[1::2], new[1::2]))


def _close(reference, found):
    last_digit = 10 ** -len(reference.partition(".")[2])
    return abs(float(reference) - float(found)) <= max(1.01 * last_digit, RELATIVE_TOLERANCE * abs(float(reference)))


def _figure(value, decimals):
    return "unknown" if value is None else f"{value:.{decimals}f}"


def _listed(pairs, form="{} {}"):
    return ", ".join(form.format(*pair) for pair in sorted(pairs)) or "none"


def _summary(trip):
    yield f"trip: {trip['duration_s']} s, {trip['distance_km']:.3f} km, idle {trip['idle_s']} s, gaps {trip['gap_s']} s"
    yield (
        f"fuel: {_figure(trip['fuel_l'], 4)} L of {trip['fuel_type']} ({trip['fuel_type_basis']}), "
        f"from {trip['fuel_source']}, estimated {trip['fuel_estimated']}, {_figure(trip['co2_kg'], 4)} kg CO2"
    )
    if trip["powertrain"] != "combustion":
        yield f"{trip['powertrain']} ({trip['powertrain_basis']}): {_figure(trip['battery_kwh'], 4)} kWh"
    yield f"grade: {_figure(trip['grade'], 0)}; {_listed(trip['grade_axes'].items(), '{} {:.3f}')}"
    yield f"roads: {_listed(trip['road_s'].items(), '{} {} s')}"
    lost = [(loss["habit"], loss[key], unit) for loss in trip["losses"] for key, unit in _LOST.items() if loss[key]]
    yield f"lost: {_listed(lost, '{} {:.4f} {}')}"
    yield f"tip: {trip['tip']}"


def _cues(rows):
    """Each cue shown, with its first second and its length."""
    for cue, run in groupby(enumerate(rows), key=lambda pair: pair[1]["cue"]):
        if cue:
            seconds = [second for second, _ in run]
            yield cue, seconds[0], len(seconds)


def _gear(row):
    return {"": ".", "0": "N", "10": "X"}.get(row["gear"], row["gear"])


def _millilitres(rows, column):
    return sum(float(row[column] or 0) for row in rows) / 3.6


def _counts(trip, rows):
    # One for each occurrence, as the tolerance on numbers would let a count be one off.
    yield f"events: {' '.join(event['kind'] for event in trip['events']) or 'none'}"
    yield f"cues: {' '.join(cue for cue, _, _ in _cues(rows)) or 'none'}"
    yield f"gears: {_listed(Counter(map(_gear, rows)).items(), '[{}] {} s')}"


def _details(trip, rows):
    for event in trip["events"]:
        yield f"event: {event['kind']}, severity {event['severity']:.2f}, {event['road']}: {event['reason']}"
    for cue, second, length in _cues(rows):
        yield f"cue: {cue} at {second} s for {length} s"
    for first in range(0, len(rows), 60):
        minute = rows[first : first + 60]
        burnt, modelled = _millilitres(minute, "fuel_lph"), _millilitres(minute, "fuel_model_lph")
        gears = "".join(map(_gear, minute))
        yield f"from {first:3} s: {burnt:5.1f} mL, model {modelled:5.1f} mL{_GEARS}{gears}"


if __name__ == "__main__":
    for log in LOGS:
        log.with_suffix(".txt").write_text(replayed([log]), newline="\n")
        print(f"Renewed {os.path.relpath(log.with_suffix('.txt'))}")
