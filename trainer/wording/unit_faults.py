"""The words for a unit's faults: what each means, and what a tech does about it."""

from edge.core.measures import counted
from trainer.services import alerts
from trainer.services.alerts import Clue, Part

SUPPLY = "Check the converter's fuse, wires and plug, and that it gives 5.1 V at 3 A, or 5 A for a Pi 5."
COOLING = "Move the unit out of the sun and the heater's air, and fit a heat sink."
_CARD = "Switch the unit off and on. If the fault stays, write a new card for it with `softpedal-trainer card`."
_ECU = "Push the adapter fully home, and run `softpedal doctor` with the engine on. If that fails, try another adapter."
_WIFI = "Park it in reach of the Wi-Fi, and run `softpedal doctor` on it."

# Each is a headline, a meaning and an action.
FAILED: dict[Part, tuple[str, str, str]] = {
    "card": ("card has failed", "The unit saves no trips. A worn card turns read-only.", _CARD),
    "software": (
        "coach is not running",
        "The unit syncs, but the program that coaches and records has stopped.",
        "Read the unit's log on its page, and switch it off and on. If it stays down, write its card again.",
    ),
    "adapter": (
        "adapter does not answer",
        "The unit gets no engine readings. It records only what GPS shows, if anything.",
        "Plug the adapter back into the vehicle and the unit. If it is in, check its cable, or try another.",
    ),
    "ECU": ("ECU does not answer", "The adapter works, and the running vehicle gives it no usable answer.", _ECU),
    "GPS": (
        "GPS does not work",
        "Its trips have no positions, slopes or look-ahead, and may be dated wrongly.",
        "Plug the receiver in again with a view of the sky, and follow `softpedal doctor` on the unit.",
    ),
}
SILENT: dict[Clue, tuple[str, str]] = {
    "supply": ("Its last report told of a poor supply.", SUPPLY),
    "cooling": ("Its last report told of overheating.", f"See whether it starts when cool. {COOLING}"),
    "card": ("Its last report told of a full, failing or once damaged card.", _CARD),
    "Wi-Fi": ("Its Wi-Fi signal was weak when it last called.", _WIFI),
    "stick": ("It syncs by stick, and none has brought news of it.", "Take a stick to it, and back to the trainer."),
    "never": ("It has not been heard since it was enrolled.", f"Fit it, if that is not done yet. {_WIFI}"),
    "none": (
        "The trainer was listening, and the unit's last report gives no clue.",
        "Turn the key. If the screen stays dark, check the converter's fuse and plug, and then the card. If it lights,"
        " check the Wi-Fi. If the unit is gone for good, revoke it.",
    ),
}


def headline_of_failure(alert: alerts.PartFailed) -> str:
    told = alert.failed in ("card", "GPS") or "J1939" in alert.detail
    headline = FAILED[alert.failed][0]
    return f"{headline}: {alert.detail.partition('. ')[0].rstrip('.')}" if told else headline


def headline_of_silence(alert: alerts.UnitSilent) -> str:
    doubt = ", though the vehicle is in use" if alert.in_use else ""
    parked = ", unless it is parked" if not alert.in_use and alert.clue in ("none", "Wi-Fi") else ""
    return f"unit silent for {alert.days} days{doubt}: likely the {alert.part}{parked}"


def headline_of_no_trips(alert: alerts.RecordsNothing) -> str:
    sign = f"switched on {alert.starts} times" if alert.starts else "the vehicle was refuelled"
    return f"syncs but records nothing, though {sign}: likely the {alert.part}"


def headline_of_supply(alert: alerts.PoorSupply) -> str:
    found = [f"{counted(alert.dips, 'dip')} under voltage"] if alert.dips else []
    if alert.power_cuts:
        found.append(f"{counted(alert.power_cuts, 'power cut')} on the move")
    return f"poor supply: {' and '.join(found)}"
