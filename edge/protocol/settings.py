"""The settings that a trainer gives a vehicle's units, and whether they are its own. No I/O happens here."""

from typing import Annotated

import msgspec

from edge.core.errors import SyncError
from edge.core.settings import Flat
from edge.protocol.messages import MAX_SETTINGS_NUMBER, Signed
from edge.protocol.trust import Trust, verified

PURPOSE = b"softpedal settings\0"
MAX_PROFILE_BYTES = 100_000
# Room for the largest profile and list of drivers, with their quotation marks escaped.
MAX_ORDER_BYTES = 500_000


class SettingsOrder(msgspec.Struct, frozen=True):
    vehicle: str
    number: Annotated[int, msgspec.Meta(ge=0, le=MAX_SETTINGS_NUMBER)]
    settings: Flat
    """All of them, so that a unit which has missed some orders loses nothing."""
    profile: str = ""
    """The content of the file that `sensors.profile` names."""


def authentic_settings(signed: Signed, trust: Trust, vehicle: str) -> SettingsOrder:
    if len(signed.body) > MAX_ORDER_BYTES:
        raise SyncError(f"the new set is larger than {MAX_ORDER_BYTES // 1000} kB")
    try:
        order = msgspec.json.decode(verified(signed, trust, "models", PURPOSE), type=SettingsOrder)
    except (SyncError, ValueError, RecursionError) as error:
        raise SyncError(f"the new set cannot be trusted ({error})") from error
    if order.vehicle != vehicle:
        raise SyncError(f"the new set is for {order.vehicle!r}, and this unit is enrolled for {vehicle!r}")
    return order
