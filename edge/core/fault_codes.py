"""Fault codes in plain words, with how urgent each is. The words are in `fault_codes.toml`."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

Urgency = Literal["stop", "week", "service"]
# Most urgent first.
ACTIONS: dict[Urgency, str] = {
    "stop": "Stop safely and get help",
    "week": "Have it seen this week",
    "service": "Mention at the next service",
}
_CODE = re.compile(r"[PCBU][0-3][0-9A-F]{3}")
# SAE J2012 leaves these ranges to the makers, so one code means different things in different vehicles.
_MAKERS_OWN = re.compile(r"P1|P3[0-3]|[BCU][12]")
_MAY_BE_SERIOUS = "It may be serious: stop if a red light shows or it drives oddly."


class Fault(NamedTuple):
    code: str
    urgency: Urgency
    meaning: str
    known: bool
    """False if only the code's system is known. Its urgency is then a precaution."""


def explain(codes: Iterable[str]) -> list[Fault]:
    """What each code means, most urgent first."""
    return sorted(map(_fault, set(codes)), key=lambda fault: (list(ACTIONS).index(fault.urgency), fault.code))


def lines_of_faults(faults: Iterable[Fault]) -> list[str]:
    """A line for each meaning, with what to do and the codes that share it."""
    shared: dict[tuple[Urgency, str], list[str]] = {}
    for fault in faults:
        shared.setdefault((fault.urgency, fault.meaning), []).append(fault.code)
    return [f"{ACTIONS[urgency]} ({' '.join(codes)}): {meaning}" for (urgency, meaning), codes in shared.items()]


def _fault(code: str) -> Fault:
    known, systems = _words()
    if code in known:
        return known[code]
    if not _CODE.fullmatch(code):
        what = "This is no standard code."
    elif _MAKERS_OWN.match(code):
        what = f"The maker's own code for {systems[code[0]]}."
    else:
        what = f"A fault in {systems.get(code[:3], systems[code[0]])}."
    return Fault(code, "week", f"{what} {_MAY_BE_SERIOUS}", known=False)


@cache
def _words() -> tuple[dict[str, Fault], dict[str, str]]:
    """The codes that are explained singly, and the systems by the start of their codes."""
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    known = {
        code: Fault(code, urgency, meaning.format(n=place), known=True)
        for urgency in ACTIONS
        for key, meaning in tables[urgency].items()
        for span in key.split()
        for place, code in enumerate(codes_in(span), 1)
    }
    return known, {start: system for key, system in tables["systems"].items() for start in key.split()}


def codes_in(span: str) -> list[str]:
    """The codes of a range such as P0301-P0312, counted in decimal, or a single code."""
    first, _, last = span.partition("-")
    return [f"{first[:3]}{number:02}" for number in range(int(first[3:]), int(last[3:]) + 1)] if last else [first]
