"""Failures as the console tells them."""

from edge.core.errors import Choose, Remedy, SoftpedalError
from edge.terminal import output

# Where the console has an action. The others are told as commands.
_PAGES = {
    "status": "Fleet",
    "trips": "vehicle's",
    "train": "Models",
    "publish": "Models",
    "trial status": "Savings",
    "people": "People",
    "tokens": "People",
    "import": "Data",
    "enrol": "Units",
    "software status": "Software",
    "fleet import": "Data",
    "fleet imports": "Data",
    "fleet undo": "Data",
    "fleet review --corrections": "Corrections",
    "fleet review": "Notes",
}


def in_words(problem: SoftpedalError | str) -> str:
    """The message, and then its remedies as fields and pages."""
    return output.in_words(problem, _as_step)


def _as_step(remedy: Remedy) -> str:
    if isinstance(remedy, Choose):
        return f"choose the {remedy.option.replace('_', ' ')}: {' or '.join(remedy.values)}".rstrip(": ")
    page = next((page for action, page in _PAGES.items() if f"{remedy.action} ".startswith(f"{action} ")), None)
    return f"use the {page} page" if page and remedy.side == "trainer" else output.as_command(remedy)
