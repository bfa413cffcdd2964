"""Drivers and assigned trips as text."""

from edge.coach.words import HABIT_WORDS
from edge.core.measures import counted
from edge.trips.figures import grade
from trainer.services.drivers import Assigned
from trainer.style.drivers import DriverRecord
from trainer.wording.tables import table_lines


def lines_of_assigned(result: Assigned, how_to_change: str) -> list[str]:
    """`how_to_change` tells the reader how to assign a trip that kept its driver."""
    line = f"Gave {counted(result.assigned, 'trip')} of {result.vehicle.id} to {result.driver or 'nobody'}."
    return [f"{line} {result.kept} kept their driver; {how_to_change}." if result.kept else line]


def lines_of_drivers(drivers: list[DriverRecord]) -> list[str]:
    rows = [
        (
            *(one.driver or "(unknown)", str(one.trips), f"{one.hours:.1f}", f"{one.distance_km:.0f}"),
            *(grade(one.grade), grade(one.earlier_grade), f"{one.events_per_hour:.1f}"),
            next((f"{HABIT_WORDS[habit].name}, {litres:.1f} L" for habit, litres in one.lost_l.items()), ""),
        )
        for one in drivers
    ]
    header = ("driver", "trips", "hours", "km", "grade", "before", "events/h", "dearest habit")
    return table_lines([header, *rows], "<>>>>>><")
