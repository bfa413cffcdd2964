"""Each driver's record."""

from collections import Counter, defaultdict

import msgspec

from edge.debrief import TREND_TRIPS, usual
from edge.trip import Trip


class DriverRecord(msgspec.Struct):
    driver: str | None
    """None gathers the trips of unknown drivers, who get no grade or trend."""
    trips: int
    hours: float
    distance_km: float
    events_per_hour: float
    lost_l: dict[str, float]
    grade: int | None
    """Of the newest ten trips."""
    earlier_grade: int | None
    """Of the ten before those."""


def records(trips: list[Trip]) -> list[DriverRecord]:
    """`trips` are oldest first, and graded by one model."""
    by_driver = defaultdict(list)
    for trip in trips:
        by_driver[trip.driver].append(trip)
    return [
        _record(name, by_driver[name])
        for name in sorted(by_driver, key=lambda name: (not name, (name or "").casefold()))
    ]


def _record(driver: str | None, trips: list[Trip]) -> DriverRecord:
    summaries = [trip.summary for trip in trips if trip.summary]
    hours = sum(summary.duration_s for summary in summaries) / 3600
    lost: Counter[str] = Counter()
    for summary in summaries:
        lost.update(summary.lost_l)
    graded = [trip for trip in trips if driver and trip.summary and trip.summary.grade is not None]
    now, before = usual(graded), usual(graded[:-TREND_TRIPS])
    return DriverRecord(
        driver,
        len(trips),
        round(hours, 2),
        round(sum(summary.distance_km for summary in summaries), 1),
        round(sum(not event.emergency for summary in summaries for event in summary.events) / hours, 1),
        {habit: round(litres, 2) for habit, litres in lost.most_common()},
        now.usual_grade if now else None,
        before.usual_grade if before else None,
    )
