"""The fleet's analysis as text."""

import textwrap
from collections import Counter

import click

from edge.core.measures import counted
from edge.inference.grid import LEVELS
from edge.terminal.output import print_table
from trainer.grid import words
from trainer.grid.results import Analysis, Comparison, Grid
from trainer.grid.what_if import WhatIf
from trainer.repair_notes.systems import SYSTEMS

SHOWN, YEARS_SHOWN = 8, 6


def print_analysis(found: Analysis, currency: str) -> None:
    period, axis, fleet = found.period, found.axes[-1], found.grids["all"]
    _say(
        f"{counted(len(found.vehicles), 'vehicle')}, {period.start} to {period.end}. Figures are for a year in service."
    )
    for name, grid in found.grids.items():
        if grid.zones and (name == "all" or len(grid.zones) < len(fleet.zones)):
            _print_grid(name, grid, found.axes, currency)
    dearest = sorted(found.vehicles.items(), key=lambda pair: -pair[1].yearly[axis])[:SHOWN]
    rows = [
        (
            *(name, fleet.zones[name], *(words.amount(one, own.yearly[one], currency) for one in found.axes)),
            "" if own.repair_in_90_days is None else f"{own.repair_in_90_days:.0%}",
            fleet.strategies[fleet.zones[name]].partition(":")[0],
        )
        for name, own in dearest
    ]
    _table(
        f"Highest {axis}",
        [("vehicle", "zone", *found.axes, "repair in 90 days", "strategy"), *rows],
        f"<<{'>' * len(found.axes)}><",
    )
    if fleet.improvements:
        rows = [
            (
                one.vehicle,
                words.amount(axis, one.saving, currency),
                f"{one.saving_range[0]:,.0f} to {one.saving_range[1]:,.0f}",
                f"{words.change(one)}, for {one.better_zone}" if one.better_zone else "none is realistic",
            )
            for one in fleet.improvements[:SHOWN]
        ]
        total = words.amount(axis, sum(one.saving for one in fleet.improvements), currency)
        header = ("vehicle", "a year", "range", "least change for a better zone")
        _table(f"To save with the habits of the best quarter: {total} a year", [header, *rows], "<>><")
        _say(words.best_quarter(fleet), "  ")
    years = sorted({year for own in found.costs.values() for year in own})[-YEARS_SHOWN:]
    rows = [(SYSTEMS[system], *(f"{own.get(year, 0):,.0f}" for year in years)) for system, own in found.costs.items()]
    _table("By system and year", [("", *map(str, years)), *rows], "<" + ">" * len(years))

    click.echo("\nPatterns")
    patterns = [f"By {name}: {one.meaning}" for name, one in found.clusters.items()] + [words.of_regression(found)]
    patterns += [words.of_age(found.age_tests["all"])] if "all" in found.age_tests else []
    patterns += [f"Weibull shape {one.shape:.2f}, {name}: {one.meaning}" for name, one in found.survival.items()]
    for pattern in filter(None, [*patterns, words.of_back_test(found)]):
        _say(pattern, "  ")
    if found.comparison:
        _print_comparison(found.comparison)
    if found.limits:
        click.echo("\nLimits")
    for limit in found.limits:
        _say(limit, "  ")
    click.echo(f"\n{found.note} `--json` has every vehicle and test.")


def print_what_if(answer: WhatIf, currency: str) -> None:
    changes = (
        f"{name} {'unknown' if now is None else f'{now:g}'} to {then:g}" for name, (now, then) in answer.changes.items()
    )
    click.echo(f"{answer.vehicle}: {', '.join(changes) or 'no change'}")
    axes = list(answer.yearly_on_record)
    rows = [
        (
            "on record",
            answer.zone_on_record,
            *(words.amount(axis, answer.yearly_on_record[axis], currency) for axis in axes),
        )
    ]
    for name, prospect in (("expected as it is", answer.before), ("expected after", answer.after)):
        figures = (words.estimate(axis, own, currency) for axis, own in prospect.yearly.items())
        rows.append((name, f"{prospect.zone} ({prospect.probabilities[prospect.zone]:.0%})", *figures))
    print_table([("", "zone", *(f"{axis} a year" for axis in axes)), *rows], "<" * (2 + len(axes)))
    likely = Counter(answer.after.probabilities).most_common(4)
    click.echo(f"Zones after: {', '.join(f'{zone} {chance:.0%}' for zone, chance in likely if chance >= 0.01)}")
    click.echo(f"Saving: {words.estimate(axes[-1], answer.saving, currency)} a year")
    for note in answer.notes:
        _say(note)


def _print_grid(name: str, grid: Grid, axes: list[str], currency: str) -> None:
    def bands(axis: str) -> list[str]:
        low, high = (words.amount(axis, at, currency) for at in grid.thresholds[axis])
        return [f"low, to {low}", "medium", f"high, over {high}"]

    counts = Counter(grid.zones.values())
    rows = [("vehicles", *(str(counts[level]) for level in LEVELS))]
    if len(axes) > 1:
        pairs = zip(bands(axes[1]), LEVELS, strict=True)
        rows = [(band, *(str(counts[f"{often}-{level}"]) for often in LEVELS)) for band, level in pairs][::-1]
    title = f"Grid of {name} {len(grid.zones)}" if name == "all" else f"Grid of the {len(grid.zones)} {name}"
    corner = " \\ ".join(reversed(axes))
    _table(f"{title}, by {(grid.method or '').replace('_', ' ')}", [(corner, *bands("frequency")), *rows], "<>>>")
    _say(f"Levers: {', '.join(grid.levers)}. " * bool(grid.levers) + grid.verdict)


def _print_comparison(comparison: Comparison) -> None:
    for name, classifiers in comparison.scores.items():
        rows = [(classifier, *(f"{score:.2f}" for score in own.values())) for classifier, own in classifiers.items()]
        _table(f"Balanced accuracy on {name} predictors", [("", *next(iter(classifiers.values()))), *rows], "<>>>>")
    _say(
        f"Best for its coverage: {comparison.best}. Choosing like that is right for {comparison.balanced_accuracy:.0%} "
        f"of unseen vehicles, where guessing gets {comparison.chance:.0%}."
    )


def _table(title: str, rows: list[tuple[str, ...]], sides: str) -> None:
    click.echo(f"\n{title}")
    print_table(rows, sides)


def _say(text: str, indent: str = "") -> None:
    click.echo(textwrap.fill(text, 110, initial_indent=indent, subsequent_indent=2 * indent, break_on_hyphens=False))
