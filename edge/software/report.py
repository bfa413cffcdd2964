"""What the updater says of this unit's software."""

from edge.protocol.messages import SoftwareReport


def installed() -> SoftwareReport | None:
    """None where no updater runs."""
    return None
