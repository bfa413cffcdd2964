"""The trainer's settings: `config.toml` in its home."""

from pathlib import Path
from typing import Annotated

import msgspec

from edge.core.measures import UnitsName
from edge.core.settings import Currency, checked, read_toml


class Display(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    units: UnitsName = "l/100km"
    currency: Currency = ""
    fuel_price: Annotated[float, msgspec.Meta(gt=0, le=1e6)] | None = None
    street_tiles: Annotated[str, msgspec.Meta(pattern=r"^https?://[\w.:-]+/[\w./{}?=&@-]*\Z")] | None = None
    street_credit: str = ""


class Fleet(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    fixed: tuple[str, ...] = ()
    language_model: str | None = None
    simulated: bool = False


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    display: Display = Display()
    fleet: Fleet = Fleet()


def settings_of(home: Path) -> Settings:
    path = home / "config.toml"
    return checked(read_toml(path), path, Settings) if path.exists() else Settings()
