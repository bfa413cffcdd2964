"""What coaching saved, as the command, the page, the API and the report give it."""

from typing import Literal, NamedTuple

import msgspec

Lack = Literal["coached trips", "measured fuel", "baseline", "uncoached vehicles", "coached vehicles"]
Verdict = Literal["saved", "used more", "no difference", "too early"]
Kind = Literal["fuel", "plug-in"]
# An interval that holds zero and stays within this share of it shows that there is nothing worth waiting for.
NEGLIGIBLE = 0.02


class Interval(NamedTuple):
    """A figure, and its 95% interval."""

    value: float
    low: float
    high: float

    def times(self, factor: float) -> "Interval":
        return Interval(*(factor * figure for figure in self))


class Amounts(msgspec.Struct, frozen=True):
    """None is an amount that the vehicles do not use, or that has no price."""

    litres: Interval | None = None
    kwh: Interval | None = None
    """At the meter."""
    money: Interval | None = None
    co2_kg: Interval | None = None


class HabitSaving(msgspec.Struct, frozen=True):
    habit: str
    share: Interval
    amounts: Amounts


class GroupSaving(msgspec.Struct, frozen=True):
    """Of the vehicles that plug in, or of those that run on fuel alone. Each kind is compared only with its own."""

    kind: Kind
    lacking: Lack | None = None
    share: Interval | None = None
    amounts: Amounts = Amounts()
    habits: list[HabitSaving] = []
    coached_trips: int = 0
    """The amounts are the share of what these used."""
    coached_km: float = 0.0
    compared_trips: int = 0
    """Those of them that had something to be compared with, which give the share."""
    compared_vehicles: int = 0
    uncoached_vehicles: int = 0
    compared_until: int | None = None
    vehicle_days: float = 0.0
    """For each coached vehicle, from its start to the newest coached trip of any."""

    @property
    def verdict(self) -> Verdict:
        if self.share is None:
            return "too early"
        if self.share.low > 0 or self.share.high < 0:
            return "saved" if self.share.low > 0 else "used more"
        return "no difference" if max(-self.share.low, self.share.high) <= NEGLIGIBLE else "too early"


class Payback(msgspec.Struct, frozen=True):
    """The months in which a vehicle's saving pays for its unit. None is never."""

    months: float | None
    soonest: float | None
    latest: float | None
    km_a_month: float
    """What a coached vehicle recorded. One that drives more pays back sooner."""


class FuelCards(msgspec.Struct, frozen=True):
    """What the same vehicles bought before and after the start of coaching, with nothing adjusted."""

    coached: bool
    vehicles: int
    tanks: int
    before_l_per_100km: float
    after_l_per_100km: float

    @property
    def change(self) -> float:
        """Negative is less."""
        return self.after_l_per_100km / self.before_l_per_100km - 1


class LeftOut(msgspec.Struct, frozen=True):
    """How many trips have no part in the saving, by the reason."""

    unknown: int = 0
    """It is not known whether they were coached."""
    modelled: int = 0
    short: int = 0
    """Or with next to no energy used."""
    undated_or_unread: int = 0
    waiting: int = 0
    """They came after the fit, and are too few for a large fleet's to be made again."""


class Savings(msgspec.Struct, frozen=True):
    main: GroupSaving
    """The kind with the most vehicles compared. Its share and its verdict are the fleet's."""
    other: GroupSaving | None = None
    amounts: Amounts = Amounts()
    """Of both kinds, as far as each has a figure."""
    unit_price: float | None = None
    payback: Payback | None = None
    fuel_cards: list[FuelCards] = []
    left_out: LeftOut = LeftOut()
