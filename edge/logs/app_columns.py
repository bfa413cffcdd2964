"""Which channel an app's column is, from its name and unit."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from edge.core.errors import LogError
from edge.core.measures import KM_PER_MILE, KMH_PER_KNOT, KMH_PER_MS, LITRES_PER_US_GALLON
from edge.core.readings import FUEL_SOURCES, Array, Columns
from edge.tabular.cells import fold
from edge.tabular.number_columns import numbers

# Spellings of a unit -> (factor, offset) to the channel's own unit.
Units = dict[str, tuple[float, float]]

KMH = "km/h|kmh|kph|kmph|km/hr|km/u|km/t|km/tim|km/s|km/sa|km/o|km/j|km/jam|km/hod|km/godz|км/ч|км/год"
MPH = "mph|mi/h|miles/h|миль/ч"
RPM = (
    "rpm|u/min|1/min|/min|min1|r/min|t/min|tr/min|giri/min|obr/min|omw/min|ot/min|o/min|rot/min|varv/min"
    "|ford/perc|dev/dak|d/dk|об/мин|об/хв"
)
GRAMS_PER_S = "g/s|gs|g/sec|g/sek|г/с|г/сек"
LITRES_PER_H = "l/h|l/hr|l/u|lph|л/ч|л/год"
_SPEED: Units = {
    KMH: (1, 0),
    MPH: (KM_PER_MILE, 0),
    "m/s|ms|mps|m/sec|meters/second": (KMH_PER_MS, 0),
    "knots|kn|kt|kts": (KMH_PER_KNOT, 0),
}
_PERCENT: Units = {"%|pct|percent|": (1, 0)}
_DEGREES: Units = {"deg|degrees|": (1, 0)}
_TEMPERATURE: Units = {"c|degc|с": (1, 0), "f|degf": (5 / 9, -160 / 9)}
_PRESSURE: Units = {
    "kpa|кпа": (1, 0),
    "psi": (6.89476, 0),
    "inhg": (3.38639, 0),
    "bar|бар": (100, 0),
    "mb|mbar|hpa": (0.1, 0),
}
_AIR: Units = {
    GRAMS_PER_S: (1, 0),
    "kg/h|kg/hr|кг/ч": (1 / 3.6, 0),
    "lb/min": (7.55987, 0),
    # Not physical cubic feet: real Torque logs fit g/s x 8.021.
    "cfm": (1 / 8.021, 0),
}
_FUEL: Units = {
    LITRES_PER_H: (1, 0),
    "gal/hr|gal/h|gph": (LITRES_PER_US_GALLON, 0),
    "cc/min": (0.06, 0),
    "l/m|l/min": (60, 0),
    "gal/min": (60 * LITRES_PER_US_GALLON, 0),
}

_SPEED_WORDS = (
    r"speed|spd|geschwindigkeit|snelheid|vitesse|veloci\w+|viteza|predkosc|rychlost|hastighe[dt]|nopeus|sebessege?"
    r"|hizi?|hızı?|brzina|скорость|швидкість"
)
_OF_THE_CAR = (
    r"obd ?(2|ii)?|ecu|can|car|road|wheel|current|veh|ve[hi]\w+|fahrzeug|voertuig|pojazdu|vozidla|vozila|fordonets"
    r"|fordons|ajoneuvon|jarmu|arac|автомобиля|автомобіля"
)
# Each pattern must match a whole folded name. Absolute load is another quantity, and is left out.
_COLUMNS: dict[str, tuple[str, Units]] = {
    "gps_speed_kmh": (
        rf"(gps|gnss) ({_SPEED_WORDS})|({_SPEED_WORDS}) (gps|gnss)|ground speed|speed over ground|sog",
        _SPEED,
    ),
    "obd_speed_kmh": (
        rf"(({_OF_THE_CAR}) ?)*({_SPEED_WORDS})( (du|del|do|de|ot))?( ({_OF_THE_CAR}|sensor|value|signal|vss))*"
        r"|vss( vehicle speed( sensor)?)?|speedometer|车速|車速",
        _SPEED,
    ),
    "rpm": (
        r"((obd|engine) )*(rpm|revs)|engine speed|(motor)?drehzahl|(motor)?toerental|regime (du )?moteur"
        r"|otacky motor[au]"
        r"|(rpm|giri|revoluciones|rotacao)( (del|do))? motore?|obroty silnika|обороты( двигателя)?",
        {RPM + "|": (1, 0)},
    ),
    "load_pct": (
        r"(calculated )?(engine )?load( value)?|berechnete\w* (motor)?last(wert)?"
        r"|.*(charge|carga|carico).*(calcul|calcol).*|.*(calcul|calcol).*(charge|carga|carico).*"
        r"|расчетн\w+ (значение )?нагрузк.*",
        _PERCENT,
    ),
    "maf_gs": (
        r"mass air ?flow( rate| sensor)?|maf( air flow rate)?|air flow rate( from mass (air )?flow sensor)?"
        r"|luftmassen?\w*|.*расход воздуха",
        _AIR,
    ),
    "map_kpa": (
        r"map|manifold absolute pressure|intake (manifold )?(absolute )?pressure|(absoluter )?(ansaug|saugrohr)\w*druck"
        r"|.*давление во впускном коллекторе.*",
        _PRESSURE,
    ),
    "baro_kpa": (r"baro|barometric pressure( from vehicle)?", _PRESSURE),
    "iat_c": (
        r"iat|intake (air )?temp(erature)?|ansaugluft\w*|температура (всасываемого )?воздуха( на впуске)?",
        _TEMPERATURE,
    ),
    "coolant_c": (
        r"ect|(engine )?coolant temp(erature)?|\w*kuhl\w+temperatur|.*refroidissement|.*refrigerante"
        r"|температура охлаждающеи жидкости",
        _TEMPERATURE,
    ),
    "throttle_pct": (
        r"(absolute )?throttle position( manifold)?|drosselklappen\w*|положение дроссельнои заслонки",
        _PERCENT,
    ),
    "pedal_pct": (r"(absolute |accelerator )pedal ?position d", _PERCENT),
    "short_trim_pct": (r"fuel trim bank 1 short term|short term fuel trim( bank)? 1", _PERCENT),
    "long_trim_pct": (r"fuel trim bank 1 long term|long term fuel trim( bank)? 1", _PERCENT),
    "lambda_ratio": (r"(fuel air )?commanded equivalence ratio( lambda)?", {"lambda|ratio|": (1, 0)}),
    "ecu_fuel_lph": (r"engine fuel rate|fuel rate direct from ecu", _FUEL),
    "logged_fuel_lph": (
        r"fuel rate|fuel flow rate (hour|minute)|calculated instant fuel rate"
        r"|.*(verbrauch|consom|consum|verbruik|zuzycie|расход топлива).*",
        _FUEL,
    ),
    "lat": (r"(gps )?lat(itude)?", _DEGREES),
    "lon": (r"(gps )?(longt?itude|lon|long|lng)", _DEGREES),
    "alt_m": (r"(gps )?(altitude|elevation)( gps)?", {"m|meters|м|": (1, 0), "ft|feet": (0.3048, 0)}),
    "heading_deg": (r"(gps )?(bearing|heading)", _DEGREES),
}


Headed = tuple[str, Sequence[str]]


@lru_cache(maxsize=1024)
def split_unit(heading: str) -> tuple[str, str]:
    """`Speed (OBD)(km/h)` is the name `Speed (OBD)` and the unit `km/h`. `speed_mph` and `SpeedMph` have one too."""
    match = re.fullmatch(r"(.*?) ?[(\[]([^()\[\]]*)[)\]]", fold(heading))
    if match:
        return (match[1], match[2]) if match[2] not in ("obd", "gps", "lambda") else (heading, "")
    spaced = fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:200]))
    if is_unit(spaced, f"{KMH}|{MPH}"):
        return "speed", spaced
    for gap in re.finditer(r"[ _,:/-]+(in[ _])?", spaced):
        name, unit = spaced[: gap.start()], spaced[gap.end() :]
        if (channel := channel_of(name)) and is_unit(unit, "|".join(_COLUMNS[channel][1])):
            return name, unit
    return (heading if channel_of(heading) else spaced), ""


def is_unit(unit: str, spellings: str) -> bool:
    # All up to a degree sign goes, as that is what a wrong encoding garbles. Folding makes a capital of ℃.
    return re.sub(r"^.*°|[^\w/%]|_", "", fold(unit).lower()) in spellings.split("|")


@lru_cache(maxsize=1024)
def channel_of(name: str) -> str | None:
    words = " ".join(re.findall(r"[^\W_]+", fold(name[:200])))
    return next((channel for channel, (pattern, _) in _COLUMNS.items() if re.fullmatch(pattern, words)), None)


def names_a_channel(heading: str) -> bool:
    name, unit = split_unit(heading)
    return bool(channel_of(name)) or is_unit(unit, f"{KMH}|{MPH}")


def convert(channel: str, name: str, unit: str, cells: Sequence[str]) -> Array | None:
    """The cells in the channel's own unit, or None where the unit shows them to be something else."""
    for spellings, (factor, offset) in _COLUMNS[channel][1].items():
        if is_unit(unit, spellings):
            return numbers(cells, name, whole=channel == "rpm") * factor + offset
    if channel == "obd_speed_kmh":
        raise LogError(f"column {name.strip()!r} names no known unit; add (km/h) or (mph) to its heading")
    return None


def read_columns(columns: Iterable[Headed]) -> Columns:
    """Channels from headed columns. Where several give one channel, the fullest wins."""
    channels: Columns = {}
    for heading, cells in columns:
        name, unit = split_unit(heading)
        channel = channel_of(name)
        values = convert(channel, heading, unit, cells) if channel else None
        if channel and values is not None and (channel not in channels or filled(values) > filled(channels[channel])):
            channels[channel] = values
    return mark_app_fuel(channels)


def mark_app_fuel(channels: Columns) -> Columns:
    if "logged_fuel_lph" in channels:
        channels["logged_fuel_source"] = 0 * channels["logged_fuel_lph"] + FUEL_SOURCES.index("app")
    return channels


def filled(values: Array) -> int:
    return int((np.abs(values) > 0).sum())
