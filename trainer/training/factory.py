"""Rebuilding the factory bundle and its model card."""

from pathlib import Path

from msgspec.structs import replace

from edge.core.readings import length
from edge.inference.bundle import ANOMALY, DEMAND
from trainer.exporting.onnx_export import Fitted, export
from trainer.exporting.parts import BLANK, files_of, write_folder
from trainer.fuel import factory as fuel_model
from trainer.fuel.factory import HeldOut
from trainer.style import student
from trainer.training.public_drives import signals_by_car

CARD_NAME = "README.md"
_CARD = Path(__file__).with_name("factory_card.md")


def build(drives: Path, out: Path) -> None:
    fleet = signals_by_car(drives)
    trips = [values for car in fleet.values() for _, values in car]
    fuel, held_out = fuel_model.fit(fleet)
    style = student.learn([[student.windows(values) for _, values in car] for car in fleet.values()]).fitted
    parts = {name: export(name, fitted) for name, fitted in {DEMAND: fuel, ANOMALY: style}.items()}
    write_folder(out, files_of(parts, replace(BLANK, description="Factory models, fitted on public drives")))
    hours = sum(map(length, trips)) / 3600
    (out / CARD_NAME).write_bytes(_card(fuel, held_out, style, len(fleet), hours).encode())


def _card(fuel: Fitted, held_out: list[HeldOut], style: Fitted, cars: int, hours: float) -> str:
    rows = [
        f"| {r.car} | {r.hours:.1f} | {'the car' if r.whole_car else 'each trip'} | {r.mae_lph:.2f} "
        f"| {r.baseline_mae_lph:.2f} | {r.total_error_pct:+.0f}% | {r.baseline_total_error_pct:+.0f}% |"
        for r in held_out
    ]
    facts = fuel.parameters | style.scores | {"cars": cars, "hours": hours, "fuel_rows": "\n".join(rows)}
    return _CARD.read_text(encoding="utf-8").format(**facts)
