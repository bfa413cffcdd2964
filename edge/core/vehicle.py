"""What is known of the vehicle, and how its fuel type is settled."""

from typing import Annotated, Literal, NamedTuple

import msgspec

FuelType = Literal["petrol", "e10", "diesel", "other"]
FuelBasis = Literal["settings", "ecu", "log", "signals", "remembered", "assumed"]
Gearbox = Literal["manual", "automatic", "cvt"]
WEIGHT_CLASSES = ("small", "midsize", "large")


def weight_class(mass_kg: float | None) -> str:
    """The fleet paper's, at 4 and 12 tonnes. An unknown mass is a car's."""
    return WEIGHT_CLASSES[((mass_kg or 0) >= 4000) + ((mass_kg or 0) > 12_000)]


class Fuel(NamedTuple):
    air_fuel_ratio: float
    grams_per_litre: float
    co2_kg_per_litre: float


# CO2 factors are the US EIA's. "other" (gas, ethanol) has no entry, and so no worked-out litres.
FUELS: dict[FuelType, Fuel] = {
    "petrol": Fuel(14.7, 745, 2.35),
    "e10": Fuel(14.1, 749, 2.27),
    "diesel": Fuel(14.5, 832, 2.68),
}


class Specs(msgspec.Struct, frozen=True):
    """Facts about a vehicle from one source: the settings, or a log's metadata."""

    fuel: FuelType | None = None
    gearbox: Gearbox | None = None
    mass_kg: Annotated[float, msgspec.Meta(ge=300, le=60_000)] | None = None
    displacement_l: Annotated[float, msgspec.Meta(ge=0.3, le=20)] | None = None

    def updated(self, newer: "Specs") -> "Specs":
        stated = {name: value for name, value in msgspec.structs.asdict(newer).items() if value}
        return msgspec.structs.replace(self, **stated)


class Vehicle(msgspec.Struct, frozen=True):
    """The facts in force for one trip."""

    fuel: FuelType = "petrol"
    fuel_basis: FuelBasis = "assumed"
    gearbox: Gearbox | None = None
    mass_kg: float | None = None
    displacement_l: float | None = None


def resolve_vehicle(
    settings: Specs,
    *,
    log: Specs = Specs(),  # noqa: B008 - frozen
    bundle: Specs = Specs(),  # noqa: B008
    ecu: FuelType | None = None,
    signals: FuelType | None = None,
    remembered: FuelType | None = None,
) -> Vehicle:
    """Take each fact from the most trusted source that has it."""
    evidence: list[tuple[FuelType | None, FuelBasis]] = [
        (settings.fuel, "settings"),
        (ecu, "ecu"),
        (log.fuel, "log"),
        # Signals cannot tell E10 or gas from petrol, so they only overrule the diesel-or-not part.
        (None if signals == "petrol" and remembered in ("e10", "other") else signals, "signals"),
        (remembered, "remembered"),
    ]
    vehicle = Vehicle(
        gearbox=settings.gearbox or log.gearbox or bundle.gearbox,
        mass_kg=settings.mass_kg or log.mass_kg or bundle.mass_kg,
        displacement_l=settings.displacement_l or log.displacement_l or bundle.displacement_l,
    )
    for fuel, basis in evidence:
        if fuel is not None:
            return msgspec.structs.replace(vehicle, fuel=fuel, fuel_basis=basis)
    return vehicle
