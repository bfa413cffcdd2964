"""The demand model's answers as text."""

from edge.terminal.output import table_lines
from trainer.services.models import Demand


def lines_of_demand(result: Demand) -> list[str]:
    rows = [
        (a.change, f"{a.speed_kmh:g}", str(a.gear or "-"), f"{a.rpm:.0f}", f"{a.lph:.2f}", f"{a.l_per_100km:.2f}")
        for a in result.answers
    ]
    lines = table_lines([("", "km/h", "gear", "rpm", "L/h", "L/100 km"), *rows], "<>>>>>")
    if result.answers[0].accel_ms2 > 0:
        lines.append("Gentler acceleration lasts longer, so most of its lower rate is fuel put off, not saved.")
    if not result.own_model:
        lines.append("These are the factory model's estimates: this vehicle has no demand model of its own.")
    return lines
