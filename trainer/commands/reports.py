"""A training's report as text."""

import textwrap
from typing import Any

import click

from edge.core.measures import counted
from edge.terminal.output import print_table
from trainer.fuel.inputs import STUDY_NAMES
from trainer.grid.words import SIGNIFICANT
from trainer.training.grid_model import GridReport
from trainer.training.style_model import StyleReport
from trainer.training.vehicle import Report


def print_report(report: Report, study_wanted: bool) -> None:
    fuel_type = f", {report.fuel_type}{' assumed' * (report.fuel_type_basis == 'assumed')}" if report.fuel_type else ""
    click.echo(f"{report.id}: {report.hours:.1f} h{fuel_type}")
    _say("fuel", report.fuel.message)
    for name, comparison in (("rate", report.fuel.rate), ("demand", report.fuel.demand)):
        if comparison:
            new, old = (
                f"{s['mae_l_per_100km']:.2f} L/100 km, totals {s['total_error_pct']:.1f}%"
                for s in (comparison.candidate, comparison.in_service)
            )
            _say("", f"{name}: {new}; {'replaces' if comparison.replaced else 'no better than'} {old}")
    if report.fuel.held_out_s:
        _say(
            "",
            f"These are mean errors on the newest {report.fuel.held_out_s // 60} min, against `{report.fuel.source}`.",
        )
    if report.hours:
        ratios = ", ".join(f"{gear}: {ratio}" for gear, ratio in report.gears.items())
        _say("gears", f"{ratios} km/h per 1000 rpm" if ratios else "None is certain. A CVT or a lorry gets none.")
    if tanks := report.calibration:
        factors = ", ".join(f"{key.partition('/')[0]} x {factor:.3f}" for key, factor in tanks.factors.items())
        left_out = f" Tanks left out: {tanks.tanks_left_out}." * bool(tanks.tanks_left_out)
        used = (
            f"{factors}, from {counted(tanks.tanks_used, 'tank')}."
            if factors
            else "It takes two full tanks with trips between."
        )
        _say("fills", used + left_out)
    if report.drift:
        _say("DRIFT" if report.drift.alert else "drift", report.drift.message)
    if report.study:
        _print_study(report.study)
    elif study_wanted:
        _say("study", "It takes 10 minutes of driving in gear with a fuel figure.")
    click.echo()


def print_fleet(report: StyleReport, grid: GridReport) -> None:
    click.echo("The fleet")
    _say("style", report.message)
    if report.candidate is not None:
        _say(
            "",
            f"Rank correlation with the new forests, on held-out trips: {report.candidate:.3f}, "
            f"against {report.in_service:.3f} for the model before.",
        )
    _say("grid", f"Levers: {', '.join(grid.levers)}. " * bool(grid.levers) + grid.message)


def _say(label: str, text: str) -> None:
    click.echo(
        textwrap.fill(text, 100, initial_indent=f"  {label:7}", subsequent_indent=" " * 9, break_on_hyphens=False)
    )


def _table(title: str, header: list[str], rows: dict[str, list[float]]) -> None:
    click.echo(f"\n{title}")
    lines = [[STUDY_NAMES.get(name, name), *(f"{value:.4g}" for value in values)] for name, values in rows.items()]
    print_table([["", *(STUDY_NAMES.get(name, name) for name in header)], *lines], "<" + ">" * len(header))


def _nested(title: str, rows: dict[str, dict[str, float]]) -> None:
    _table(title, list(next(iter(rows.values()))), {name: list(row.values()) for name, row in rows.items()})


def _print_study(study: dict[str, Any]) -> None:
    lacking = ", ".join(STUDY_NAMES.get(name, name) for name in study["inputs_lacking"])
    _say(
        "study", f"{study['seconds']} s in gear." + f" Left out, as this vehicle lacks them: {lacking}." * bool(lacking)
    )
    _nested("Description", study["description"])
    _nested("Correlations", study["correlations"])
    if tests := study["gear_tests"]:
        rows = {f"{t['lower']} to {t['upper']}": [t["lower_median"], t["upper_median"], t["u"], t["p"]] for t in tests}
        _table("Gear against gear (Mann-Whitney)", ["median", "next median", "U", "p"], rows)
    fit = study["regression"]
    _nested(f"Regression, R2 {fit['r2']:.3f}", fit["coefficients"])
    readings = {
        "f": ("F", "the inputs explain fuel", "the inputs explain nothing"),
        "shapiro_wilk": ("Shapiro-Wilk", "residuals are not normal", "residuals may be normal"),
        "white": ("White", "their spread is uneven", "their spread may be even"),
        "reset": ("RESET", "a straight line is the wrong form", "a straight line may do"),
    }
    checks = [
        [
            name,
            f"{fit[key]['statistic']:.4g}",
            f"p {fit[key]['p']:.2g}",
            found if fit[key]["p"] < SIGNIFICANT else absent,
        ]
        for key, (name, found, absent) in readings.items()
    ]
    follow = "residuals follow one another, so every p above is too small" if fit["durbin_watson"] < 1.5 else ""
    click.echo()
    print_table([*checks, ["Durbin-Watson", f"{fit['durbin_watson']:.2f}", "", follow]], "<><<")
    weights = study["importances"] | {"mlp sensitivity": study["sensitivity"]}
    _table("Weight of each input", list(weights), {n: [w[n] for w in weights.values()] for n in study["sensitivity"]})
    _table(
        "Networks, best first", ["MSE"], {f"{n['neurons']} {n['activation']}": [n["mse"]] for n in study["networks"]}
    )
    _nested(f"Errors in L/100 km on the newest {study['held_out_seconds'] // 60} min", study["errors"])
