"""What coaching saved, in words for the command, the page and the report, and as JSON."""

from collections.abc import Callable
from datetime import tzinfo

import msgspec

from edge.coach.words import HABIT_WORDS
from edge.core.measures import counted
from edge.terminal.output import table_lines
from edge.trips.debrief import Terms
from trainer.archive.periods import day_of
from trainer.savings.periods import MIN_VEHICLES
from trainer.savings.results import Amounts, FuelCards, GroupSaving, Interval, Kind, Lack, Payback, Savings

KINDS: dict[Kind, tuple[str, str]] = {
    "fuel": ("vehicles that run on fuel alone", "fuel"),
    "plug-in": ("vehicles that plug in", "energy"),
}
LACKS: dict[Lack, str] = {
    "coached trips": "No trip is known to have been coached.",
    "measured fuel": "No coached trip has measured fuel or battery power, and a model's litres prove nothing.",
    "baseline": "No coached vehicle has uncoached trips, measured in the same way, to be compared with.",
    "uncoached vehicles": f"There is nothing to tell coaching from the season. It takes at least {MIN_VEHICLES} "
    "uncoached vehicles that drove both before the others' coaching began and since.",
    "coached vehicles": f"It takes at least {MIN_VEHICLES} coached vehicles that drove both before and since.",
}
LEFT_OUT = {
    "unknown": "not known to be coached or silent, such as imported logs",
    "modelled": "without measured fuel or battery power",
    "short": "too short to judge",
    "undated_or_unread": "undated or unreadable",
    "waiting": "that came in since this was worked out, too few to matter yet",
}
HABITS_NOTE = (
    "Habits are estimated from how the trips were driven, and need not add up to the measured saving. "
    "Among so many, one may stand out by chance."
)
CARDS_NOTE = "Litres bought from full tank to full tank. Nothing is adjusted, so the season is in both rows."
NO_CARDS = "No vehicle has a whole tank on record both before and since the start of coaching."


def headline(group: GroupSaving) -> str:
    what = KINDS[group.kind][1]
    if group.share is None:
        return f"Too early to tell. {LACKS[group.lacking or 'coached trips']}"
    value, low, high = group.share
    if group.verdict == "saved":
        return f"Coaching saved {value:.1%} of the {what} (95% interval {low:.1%} to {high:.1%})."
    if group.verdict == "used more":
        return f"Coached vehicles used {-value:.1%} more {what} (95% interval {-high:.1%} to {-low:.1%})."
    reach = f"The true effect lies between {-low:.1%} more {what} and {high:.1%} less."
    if group.verdict == "no difference":
        return f"Coaching made no clear difference. {reach}"
    return f"Too early to tell. {reach} More trips, and above all more vehicles, will narrow that."


def figure_rows(found: Savings, terms: Terms) -> list[tuple[str, str, str]]:
    """Each figure's name, value and interval."""
    if (share := found.main.share) is None:
        return []
    rows = [("Saving", *_percent(share)), *_amounts(found.amounts, terms)]
    if found.payback and found.main.verdict == "saved":
        rows.append(("A unit pays back in", *_payback(found.payback)))
    return rows


def habit_rows(group: GroupSaving, terms: Terms) -> list[list[str]]:
    """A table with its heading. Each cell has a value, and its interval in brackets."""
    if not group.habits:
        return []
    rows = [["Habit", "Saving", *(name for name, _, _ in _amounts(group.habits[0].amounts, terms))]]
    for one in group.habits:
        cells = [_percent(one.share), *(figure[1:] for figure in _amounts(one.amounts, terms))]
        rows.append([HABIT_WORDS[one.habit].name.capitalize(), *(f"{value} ({span})" for value, span in cells)])
    return rows


def card_rows(cards: list[FuelCards], terms: Terms) -> list[list[str]]:
    """A table with its heading."""
    units = terms.units
    rows = [
        [
            "Coached" if one.coached else "Not coached",
            f"{one.change:+z.1%}",
            *(f"{units.to_economy(litres, 100):.1f}" for litres in (one.before_l_per_100km, one.after_l_per_100km)),
            *(f"{count:,}" for count in (one.vehicles, one.tanks)),
        ]
        for one in cards
    ]
    heading = ["", "Fuel used", f"Before, {units.economy}", f"Since, {units.economy}", "Vehicles", "Tanks"]
    return [heading, *rows] if rows else []


def notes(found: Savings, terms: Terms, zone: tzinfo | None) -> list[str]:
    """What the figures rest on, and what they leave out."""
    main, lines = found.main, []
    if main.compared_until:
        lines.append(
            f"It compares {counted(main.compared_trips, 'coached trip')} of"
            f" {counted(main.compared_vehicles, 'vehicle')}, up to {day_of(main.compared_until, zone)}, with their own"
            f" earlier trips and with {counted(main.uncoached_vehicles, 'uncoached vehicle')}."
        )
        if rest := main.coached_trips - main.compared_trips:
            lines.append(
                f"The amounts assume the same saving on {counted(rest, 'more coached trip')}, which had nothing to be"
                " compared with."
            )
    if other := found.other:
        counts = "are in the amounts, and not in the percentage" if other.share else "are not in the figures"
        lines.append(f"The {KINDS[other.kind][0]} are judged apart, and {counts}. {headline(other)}")
    if main.share and not found.amounts.money:
        prices = ["fuel_price"] * bool(found.amounts.litres) + ["electricity_price"] * bool(found.amounts.kwh)
        lines.append(f"For the saving in money, set {' and '.join(prices)} under [display] in config.toml.")
    if (payback := found.payback) and payback.months and main.verdict == "saved":
        units = terms.units
        monthly = payback.km_a_month / units.km_per_unit
        lines.append(
            f"A unit pays back after about {round(monthly * payback.months, -2):,.0f} {units.distance}, and a coached"
            f" vehicle has recorded {monthly:,.0f} {units.distance} a month."
        )
    if main.share and not found.unit_price:
        lines.append("For the time to pay back a unit, set unit_price under [display] in config.toml.")
    counted_out = msgspec.structs.asdict(found.left_out)
    if reasons := [f"{counted(count, 'trip')} {LEFT_OUT[why]}" for why, count in counted_out.items() if count]:
        lines.append(f"Left out: {'; '.join(reasons)}.")
    return lines


def lines_of_savings(found: Savings, terms: Terms, zone: tzinfo | None) -> list[str]:
    lines = [headline(found.main)]
    if figures := figure_rows(found, terms):
        title = "" if found.main.verdict == "saved" else "Best guess"
        lines += ["", *table_lines([("", title, "95% interval"), *figures], "<><")]
    if habits := habit_rows(found.main, terms):
        lines += ["", *table_lines(habits, "<" + ">" * (len(habits[0]) - 1)), HABITS_NOTE]
    if cards := card_rows(found.fuel_cards, terms):
        lines += ["", "Fuel cards, as a check:", *table_lines(cards, "<>>>>>"), CARDS_NOTE]
    elif figures:
        lines += ["", f"There is no check by fuel cards. {NO_CARDS}"]
    return lines + (["", *remarks] if (remarks := notes(found, terms, zone)) else [])


def json_of_savings(found: Savings) -> dict[str, object]:
    """The main kind's figures at the top, with the amounts of both kinds."""
    return _json_of_group(found.main) | {
        **_json_of_amounts(found.amounts),
        "other_kind": found.other and _json_of_group(found.other),
        "unit_price": found.unit_price,
        "payback": found.payback,
        "fuel_cards": found.fuel_cards,
        "left_out": found.left_out,
    }


def _json_of_group(group: GroupSaving) -> dict[str, object]:
    counts = ("coached_trips", "compared_trips", "compared_vehicles", "uncoached_vehicles")
    return {
        **_json_of_share(group.share),
        "verdict": group.verdict,
        "lacking": group.lacking,
        "message": headline(group),
        "kind": group.kind,
        **_json_of_amounts(group.amounts),
        "habits": [{"habit": h.habit, **_json_of_share(h.share), **_json_of_amounts(h.amounts)} for h in group.habits],
        **{name: getattr(group, name) for name in counts},
    }


def _json_of_share(share: Interval | None) -> dict[str, float | None]:
    figures = [round(100 * figure, 2) for figure in share] if share else [None] * 3
    return dict(zip(("saving_pct", "low_pct", "high_pct"), figures, strict=True))


def _json_of_amounts(amounts: Amounts) -> dict[str, object]:
    return {
        name: amount and {part: round(figure, 2) for part, figure in amount._asdict().items()}
        for name, amount in msgspec.structs.asdict(amounts).items()
    }


def _percent(share: Interval) -> tuple[str, str]:
    return _worded(share.times(100), lambda figure: f"{figure}%", 1)


def _amounts(amounts: Amounts, terms: Terms) -> list[tuple[str, str, str]]:
    units = terms.units
    shown = (
        ("Fuel", amounts.litres, units.litres_per_unit, units.volume),
        ("Electricity", amounts.kwh, 1, "kWh"),
        ("Money", amounts.money, 1, terms.currency),
        ("CO₂", amounts.co2_kg, units.kg_per_unit, units.mass),
    )
    return [(name, *_with_unit(amount.times(1 / per_unit), unit)) for name, amount, per_unit, unit in shown if amount]


def _with_unit(amount: Interval, unit: str) -> tuple[str, str]:
    return _worded(amount, lambda figure: f"{figure} {unit}".strip(), int(amount.high - amount.low < 10))


def _worded(amount: Interval, with_unit: Callable[[str], str], digits: int) -> tuple[str, str]:
    value, low, high = (f"{figure:z,.{digits}f}" for figure in amount)
    return with_unit(value), f"{low} to {high}"


def _payback(payback: Payback) -> tuple[str, str]:
    months, soonest, latest = (
        "never" if one is None else f"{one:,.{int(one < 10)}f}"
        for one in (payback.months, payback.soonest, payback.latest)
    )
    return f"{months} months" if payback.months else months, f"{soonest} to {latest}"
