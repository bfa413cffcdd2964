"""What unit and trainer say to each other, in MessagePack."""

import secrets
from typing import Annotated, Literal, TypeVar

import msgspec

from edge.core.errors import SyncError
from edge.protocol.enrolment import Hex32, ShortId

T = TypeVar("T")

# A second's worth of a poor Wi-Fi link.
PIECE_BYTES = 32_768
# Of a wheel. The rate limit then allows 50 MB a second.
WHEEL_PIECE_BYTES = 262_144
MAX_MESSAGE_BYTES = 4_000_000
MAX_SEQUENCE = 2**31 - 1
# A fill a day for thirteen years.
MAX_FILLS = 5000
MAX_KEY_LISTS = 1000
LOG_LINES = 120
# A Pi slows its processor down from here on.
HOT_C = 80
MAX_SETTINGS_NUMBER = 2**53
# The detail of a sensor's check, on a unit that is set up without it.
NOT_FITTED = "none is named"
_NONCE_BYTES = 12

Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
Percent = Annotated[float, msgspec.Meta(ge=0, le=100)]
Sequence = Annotated[int, msgspec.Meta(ge=0, le=MAX_SEQUENCE)]
Text = Annotated[str, msgspec.Meta(max_length=500, pattern=r"^[^\x00-\x1f\x7f-\x9f]*\Z")]
Celsius = Annotated[float, msgspec.Meta(ge=-100, le=200)]
Texts = Annotated[list[Text], msgspec.Meta(max_length=100)]


class SoftwareReport(msgspec.Struct, frozen=True):
    build: Text = ""
    number: Sequence = 0
    """That of the last signed version which passed its probation. A card leaves it as it is, or 0."""
    key: Text = ""
    """The software key under which it took its numbers."""
    python: Text = ""
    machine: Text = ""
    state: Literal["", "fetching", "waiting", "trying", "went_back", "refused"] = ""
    """How far it is with the `target`."""
    target: Sequence = 0
    attempt: Sequence = 0
    fetched_pct: Percent = 0.0
    why: Text = ""
    """Why it went back or refused, or what it waits for."""


class SentCheck(msgspec.Struct, frozen=True):
    """One of `doctor`'s verdicts."""

    name: Text
    status: Text
    """`ok`, `fail` or `skipped`."""
    detail: Text = ""
    advice: Text = ""


class Tally(msgspec.Struct, frozen=True):
    """What befell a unit while it had power, parked or not, over its last hours of driving."""

    driven_s: Count = 0
    dips: Count | None = None
    """Of the supply. None if the board cannot tell."""
    power_cuts: Count = 0
    """Only those on the move, as any trip may end with one."""
    hottest_c: Celsius | None = None
    hot_s: Count = 0
    crashes: Count = 0

    @property
    def supply_is_poor(self) -> bool:
        """The starter causes the odd dip, and a driver may switch off while rolling."""
        return (self.dips or 0) >= 3 or self.power_cuts >= 2

    @property
    def runs_hot(self) -> bool:
        return self.hot_s >= 300

    @property
    def keeps_crashing(self) -> bool:
        return self.crashes >= 3


class Diagnosis(msgspec.Struct, frozen=True):
    checks: Annotated[list[SentCheck], msgspec.Meta(max_length=20)] = []
    """Those of the sensors leave out what a parked vehicle would explain."""
    tally: Tally = Tally()
    temperature_c: Celsius | None = None
    wifi_dbm: Annotated[int, msgspec.Meta(ge=-200, le=0)] | None = None
    idle_starts: Count = 0
    """How often in a row the unit was switched on for minutes, and saw no drive."""
    last_crash: Text = ""
    damaged_databases: Count = 0
    by_stick: bool = False


class Log(msgspec.Struct, frozen=True):
    lines: Annotated[list[Text], msgspec.Meta(max_length=LOG_LINES)]
    vehicle_erasure: Text | None = None
    """The last one that the unit has carried out. A log from before the newest is not kept."""


class Distress(msgspec.Struct, frozen=True):
    """In place of a hello, from a unit that cannot use its database."""

    version: Text
    free_bytes: Count
    diagnosis: Diagnosis


class SettingsReport(msgspec.Struct, frozen=True):
    number: Count = 0
    """That of the newest settings which came, whether or not they were taken."""
    problem: Text = ""
    """Why some or all of them were not."""
    distrusted: bool = False
    """Newer ones came, and were not believed."""
    in_force: Annotated[dict[Text, tuple[Text, Text]], msgspec.Meta(max_length=200)] = {}
    """Each stated setting's value as text, and the layer that it comes from."""
    overridden: Texts = []
    """The trainer's settings that the unit's own file or command line overrides."""
    untried: Texts = []
    """The sensors that have yet to answer at their new addresses."""
    untold_limit: Text = ""
    """The `positions` that holds until the driver has been told of a looser one."""


class Health(msgspec.Struct, frozen=True):
    version: Text = ""
    sequence: Sequence = 0
    """The release number of the bundle in use."""
    bundle: Text = ""
    update_problem: Text | None = None
    vin: Text | None = None
    moved: bool = False
    check_engine: bool | None = None
    fault_codes: Texts = []
    obd_dropout_pct: Percent | None = None
    gps_dropout_pct: Percent | None = None
    free_bytes: Count = 0
    unsent_trips: Count = 0
    dropped_trips: Count = 0
    ignored_settings: Texts = []
    """The settings in its enrolment that the unit does not know, such as `coach.volume`."""
    trial_revision: Count | None = None
    """That of the trial's order which the unit follows. None from a unit that is too old to be silent."""
    silenced_by: Text = ""
    """`settings` or `trial`. It is empty while the unit coaches."""
    diagnosis: Diagnosis | None = None
    software: SoftwareReport | None = None
    """None from a unit that has no updater, and so needs its card."""
    key_list: Sequence | None = None
    """The number of its list of keys: 0 until it has one, and None from a unit that is too old to take one."""
    key_list_id: Text = ""
    sends_proof: bool = False
    """It keeps its credential to itself."""
    settings: SettingsReport | None = None
    """None from a unit that is too old to take any."""


class Holding(msgspec.Struct, frozen=True):
    """The ids of a unit's trips and fills that have the same vehicle and driver."""

    ids: list[ShortId]
    vehicle_id: Text = ""
    recorded_for: Text | None = None
    driver: Text | None = None


class SentFill(msgspec.Struct, frozen=True, array_like=True):
    id: ShortId
    time: Annotated[int, msgspec.Meta(ge=-(2**40), le=2**40)]
    litres: Annotated[float, msgspec.Meta(gt=0, le=1500)]
    price: Annotated[float, msgspec.Meta(ge=0, le=1e6)] | None
    """Of one litre."""
    partial: bool
    missed: bool
    vehicle_id: Text = ""
    recorded_for: Text | None = None
    after_trip: ShortId | None = None
    """The same vehicle's trip before it."""


class Hello(msgspec.Struct, frozen=True):
    health: Health
    trips: list[ShortId]
    highest: Sequence = 0
    """The highest release that the unit has taken, whether or not it runs."""
    highest_published: float = 0.0
    holdings: list[Holding] = []
    """All that the unit stores, so that erasures can reach it."""
    renames: Count = 0
    """How often a stored trip has been given another driver. It shows when a stick's hello is out of date."""
    boot: Text = ""
    monotonic_s: float = 0.0
    stored_s: dict[ShortId, float] = {}
    """When each fill and unsent trip of this boot began, on the same clock."""
    earlier: list[tuple[ShortId, str, str | None, int]] = []
    """In place of `holdings`, version 0.1.0 names the trips of its earlier vehicles: id, vehicle, driver and start."""
    fills: Annotated[list[SentFill], msgspec.Meta(max_length=MAX_FILLS)] = []
    removed_fills: Annotated[list[ShortId], msgspec.Meta(max_length=MAX_FILLS)] = []
    """Only these are deleted. A fill that is merely not listed may be from before the card was flashed again."""
    log: Log | None = None


class Signed(msgspec.Struct, frozen=True):
    body: bytes
    signature: bytes


KeyLists = Annotated[list[Signed], msgspec.Meta(max_length=MAX_KEY_LISTS)]


class Release(msgspec.Struct, frozen=True):
    manifest: bytes
    signature: bytes


class TrialOrder(msgspec.Struct, frozen=True):
    """A vehicle's part in the newest trial. The default asks for no silence."""

    revision: Count = 0
    """Rises with each start and stop of a trial."""
    silent_until: Count = 0
    until_day: Text = ""
    """The same moment for the driver, as a day on the fleet's calendar."""


class SoftwareOrder(msgspec.Struct, frozen=True):
    signed: Signed
    attempt: Sequence = 0
    """Rises when the operator asks units that went back from this version to try it again."""


class Answer(msgspec.Struct, frozen=True):
    time: Annotated[float, msgspec.Meta(ge=0, le=2**33)]
    safe: list[ShortId]
    """The unit's trips that are on the trainer's disk."""
    erased: list[ShortId] = []
    received: dict[Hex32, Count] = {}
    """Bytes so far of an upload that was cut short, by its hash."""
    vin: Text | None = None
    release: Release | None = None
    vehicle_erasure: Text | None = None
    """Changes each time that the unit's vehicle is erased."""
    new_fills: Count = 0
    """How many of the hello's fills were stored just now."""
    trial: TrialOrder = TrialOrder()
    software: SoftwareOrder | None = None
    """Repeated until the unit runs it. None withdraws an earlier one."""
    key_lists: KeyLists = []
    software_revision: Count = 0
    """Rises with each change of a rollout. It shows when a stick's answer is out of date."""
    settings: Signed | None = None


class Receipt(msgspec.Struct, frozen=True):
    received: Count
    stored: bool = False


def as_text(words: str) -> str:
    return "".join(filter(str.isprintable, " ".join(words.split())))[:500]


def encode(message: object) -> bytes:
    return msgspec.msgpack.encode(message)


def decode(data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.msgpack.decode(data, type=kind)
    except (ValueError, RecursionError) as error:
        raise SyncError(f"This is no {kind.__name__.lower()} that Softpedal can read ({error}).") from error


def seal(data: bytes, key: bytes, label: str) -> bytes:
    """Encrypts a file for a stick, which can be lost or altered. The label keeps one file from passing as another."""
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

    nonce = secrets.token_bytes(_NONCE_BYTES)
    return nonce + ChaCha20Poly1305(key).encrypt(nonce, data, label.encode())


def unseal(data: bytes, key: bytes, label: str) -> bytes:
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

    try:
        return ChaCha20Poly1305(key).decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], label.encode())
    except (InvalidTag, ValueError) as error:
        raise SyncError(f"{label} on the stick is cut short or altered.") from error
