"""The time zone that a card gives its unit."""

from contextlib import suppress
from pathlib import Path

from edge.core.errors import Choose, SoftpedalError
from edge.core.settings import LogSettings
from trainer.archive.settings import settings_of


def zone_file(named: str | None) -> dict[str, bytes]:
    try:
        LogSettings(named)
    except ValueError as error:
        raise SoftpedalError(f"{error}.", Choose("timezone", ("ZONE",))) from error
    return {"timezone": named.encode()} if named else {}


def usual_zone(home: Path) -> str | None:
    """The fleet's zone, or else this computer's, if it can name that."""
    from babel.localtime import get_localzone

    if fleets := settings_of(home).fleet.timezone:
        return fleets
    with suppress(LookupError, OSError, ValueError):
        zone = get_localzone()
        # Babel gives pytz's kind of zone where that is installed.
        return LogSettings(getattr(zone, "key", None) or getattr(zone, "zone", None)).timezone
    return None
