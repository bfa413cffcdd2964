"""Cutting a log into trips."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from edge.core.errors import LogError
from edge.core.measures import DAY_S
from edge.core.parking import PARKED_AFTER_S
from edge.core.readings import Columns, length, take
from edge.logs import positions, resample
from edge.logs.log import MAX_PARTS, Drive, Log, limit_parts
from edge.logs.repair import garbage, repair
from edge.signals import cuts
from edge.tabular.times import LATEST

MAX_HOURS = 1000
MAX_USUAL_SPACING_S = 120
# A log without rpm shows no start or stop of the engine, so this much of its standing time is kept.
MARGIN_S = 120

# Has the runs of a log cut, perhaps some on each core.
Sharing = Callable[[Callable[[Sequence[Log]], list[Drive]], Sequence[Log]], Iterable[Drive]]


def drives_of(logs: list[Log], sharing: Sharing | None = None) -> list[Drive]:
    # Elapsed seconds can add up to a time that no calendar has.
    logs = [replace(log, times=np.where(np.abs(log.times) < LATEST, log.times, np.nan)) for log in logs]
    _require_content(logs)
    runs = list(islice((run for log in logs for run in _unbroken_runs(log)), MAX_PARTS + 1))
    limit_parts(len(runs))
    if sum(run.times[-1] - run.times[0] for run in runs) > MAX_HOURS * 3600:
        raise LogError(f"it covers more than {MAX_HOURS} hours; split it")
    drives = list(sharing(_cut_all, runs)) if sharing else _cut_all(runs)
    limit_parts(len(drives))
    if drives:
        return drives
    if any(garbage(run).mean() > 0.5 for run in runs):
        raise LogError("its speeds leap about at random, so the adapter was sending garbage; try another adapter")
    raise LogError("it holds no trip: the vehicle is not seen to move or to run its engine for long enough")


def _require_content(logs: list[Log]) -> None:
    if not any(len(log.times) for log in logs):
        raise LogError("it has no samples")
    if all(np.isnan(log.times).all() for log in logs):
        raise LogError("none of its times can be read; write them as ISO 8601, like 2024-10-28T13:57:30Z")
    needed = ("obd_speed_kmh", "gps_speed_kmh", "lat")
    if all(np.isnan(log.channels.get(name, np.nan)).all() for log in logs for name in needed):
        raise LogError("it has no speed and no GPS position; record vehicle speed or GPS in the app")
    for log in logs:
        known = log.times[~np.isnan(log.times)]
        if len(known) < 0.8 * len(log.times) - 3:
            raise LogError(f"{len(log.times) - len(known)} of its times cannot be read; write them all alike")
        gaps = np.diff(np.sort(known))
        if len(gaps := gaps[gaps > 0]) > 1 and 2 * (gaps > MAX_USUAL_SPACING_S).sum() > len(gaps):
            raise LogError(f"its samples are over {MAX_USUAL_SPACING_S} s apart, too far to follow a drive; log faster")
        if len(known) > 10 and len(gaps) + 1 < len(known) / 2 and (known % 60 == 0).all():
            raise LogError("its times have no seconds, which a spreadsheet drops; use the original file")


def _unbroken_runs(log: Log) -> Iterator[Log]:
    """Stretches in time order, without a pause long enough to end a trip."""
    rows = np.flatnonzero(~np.isnan(log.times))
    for stretch in _clock_stretches(log, rows):
        ordered = stretch[np.argsort(log.times[stretch], kind="stable")]
        longest_pause = PARKED_AFTER_S if log.trip_id is None else cuts.MAX_TRIP_S
        pauses = np.flatnonzero(np.diff(times := log.times[ordered]) > longest_pause)
        places = {name: log.channels[name][ordered] for name in log.channels.keys() & {"lat", "lon"}}
        for run in np.split(ordered, pauses[~positions.drove_through(times, places, pauses)] + 1):
            if len(run) > 1:
                yield replace(log, times=log.times[run], channels=take(log.channels, run))


def _clock_stretches(log: Log, rows: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """Splits the rows where the clock was set back, as sorting would shuffle two drives into one."""
    times = log.times[rows]
    steps = np.diff(times)
    set_back = np.flatnonzero(steps < -30) + 1
    if not len(set_back) or (steps < 0).mean() > 0.1:
        return [rows]
    stretch_of_row = np.searchsorted(set_back, np.argsort(times, kind="stable"), side="right")
    shuffled = np.count_nonzero(np.diff(stretch_of_row)) > 3 * len(set_back) + 5
    return np.split(rows, set_back) if shuffled else [rows]


def _cut_all(runs: Sequence[Log]) -> list[Drive]:
    return [drive for run in runs for drive in _cut(run)]


def _cut(log: Log) -> Iterator[Drive]:
    if log.trip_id is not None:
        readings = resample.exactly(log.times, log.channels)
        spans = [slice(0, length(readings))]
    else:
        readings = resample.on_grid(log.times, log.channels, repair(log))
        spans = _trip_spans(readings)
    for span in spans:
        trip = take(readings, span)
        if cuts.worth_keeping(trip):
            start = int(log.times[0] + 0.001) + span.start
            facts = log.specs, log.vehicle_id, log.dated, log.trip_id, log.calibration
            yield Drive(start, trip, *facts, driver=log.driver, coached=log.coached)


def _trip_spans(readings: Columns) -> list[slice]:
    state, trip_s = cuts.CutState(), np.empty(length(readings))
    for first in range(0, len(trip_s), DAY_S):
        state, cut = cuts.step(state, take(readings, slice(first, first + DAY_S)))
        trip_s[first : first + DAY_S] = cut["trip_s"]
    has_speed = ~(np.isnan(readings["obd_speed_kmh"]) & np.isnan(readings["gps_speed_kmh"]))
    standing = has_speed & np.isnan(readings["rpm"]) & ~cuts.active(readings)
    firsts = np.flatnonzero(trip_s == 1).tolist()
    spans: list[slice] = []
    for first, limit in zip(firsts, [*firsts[1:], len(trip_s)], strict=False):
        stop = first + cuts.without_wait(take(readings, slice(first, limit)))
        start = positions.across_gap(readings, has_speed, first, spans[-1].stop if spans else 0)
        stop = positions.across_gap(readings, has_speed, stop - 1, limit - 1) + 1
        # The margins reach to the log's own ends only: a long stop between trips belongs to neither.
        start = 0 if start <= MARGIN_S and standing[:start].all() else start
        at_end = len(trip_s) - stop <= MARGIN_S and standing[stop:].all()
        if has_speed[first:stop].any():
            spans.append(slice(start, len(trip_s) if at_end else stop))
    return spans
