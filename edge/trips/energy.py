"""What fuel and electricity cost, in money and in CO2. The cab and the trainer both use this."""

from typing import NamedTuple

from edge.core.trip import Summary
from edge.core.vehicle import MAINS_CO2_KG_PER_KWH, POWERTRAINS, PowertrainType

# About a tenth of what the meter counts is lost in the charger and the battery.
CHARGING_EFFICIENCY = 0.9


class Tariff(NamedTuple):
    """The price of a litre, and the price and CO2 of a kWh at the meter."""

    litre_price: float | None = None
    kwh_price: float | None = None
    kwh_co2_kg: float = MAINS_CO2_KG_PER_KWH


class Bill(NamedTuple):
    """None is a figure that is not known, or that the vehicle does not have."""

    fuel_cost: float | None
    fuel_co2_kg: float | None
    battery_cost: float | None
    battery_co2_kg: float | None

    @property
    def cost(self) -> float | None:
        return _sum_of_known(self.fuel_cost, self.battery_cost)

    @property
    def co2_kg(self) -> float | None:
        return _sum_of_known(self.fuel_co2_kg, self.battery_co2_kg)


def mains_kwh(battery_kwh: float | None, powertrain: PowertrainType) -> float | None:
    """What the meter counts to put this energy back. None for a hybrid, whose battery is filled by its fuel."""
    if battery_kwh is None or not POWERTRAINS[powertrain].plugs_in:
        return None
    return max(battery_kwh, 0) / CHARGING_EFFICIENCY


def bill(litres: float | None, fuel_co2_kg: float | None, bought_kwh: float | None, tariff: Tariff) -> Bill:
    """The bill for some fuel, and for some energy from the mains."""
    return Bill(
        _times(litres, tariff.litre_price),
        fuel_co2_kg,
        _times(bought_kwh, tariff.kwh_price),
        _times(bought_kwh, tariff.kwh_co2_kg),
    )


def trip_bill(summary: Summary, tariff: Tariff) -> Bill:
    return bill(summary.fuel_l, summary.co2_kg, mains_kwh(summary.battery_kwh, summary.powertrain), tariff)


def habit_bill(summary: Summary, habit: str, tariff: Tariff) -> Bill:
    """The part of a trip's bill that a habit lost."""
    litres = summary.lost_l.get(habit)
    co2_per_litre = summary.co2_kg / summary.fuel_l if summary.co2_kg and summary.fuel_l else None
    bought_kwh = mains_kwh(summary.lost_kwh.get(habit), summary.powertrain)
    return bill(litres, _times(litres, co2_per_litre), bought_kwh, tariff)


def _times(amount: float | None, rate: float | None) -> float | None:
    return None if amount is None or rate is None else round(amount * rate, 4)


def _sum_of_known(one: float | None, other: float | None) -> float | None:
    return None if one is None and other is None else round((one or 0) + (other or 0), 4)
