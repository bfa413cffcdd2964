"""Where a unit does not do as its trainer's settings say, though it has taken them."""

from edge.protocol.messages import SettingsReport


def notes_on_settings(report: SettingsReport) -> list[str]:
    notes = []
    if report.overridden:
        notes.append(f"The unit's own file or command line overrides {', '.join(report.overridden)}.")
    if report.untried:
        notes.append(f"The new {' and '.join(report.untried)} settings have had no answer yet.")
    if report.untold_limit:
        notes.append(f"Positions stay {report.untold_limit!r} until the cab's screen has told the driver.")
    return notes
