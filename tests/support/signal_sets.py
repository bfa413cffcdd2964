"""Made-up files in the OBDb formats, and a car that answers only its maker's requests."""

import json


def signal(name, unit, metric=None, **form):
    named = {"id": name.upper().replace(" ", "_"), "name": name, "fmt": {"len": 8, "unit": unit} | form}
    return named | ({"suggestedMetric": metric} if metric else {})


def command(header, request, *signals, **options):
    return {"hdr": header, "cmd": {request[:2]: request[2:]}, "freq": 1, "signals": signals} | options


SPEED = command("797", "221201", signal("Vehicle speed", "milesPerHour", "speed", len=16, div=10), rax="79A")
PACK = command(
    "79B",
    "2101",
    signal("HV battery current", "amps", len=16, div=10, sign=True),
    signal("HV battery voltage", "volts", bix=16, len=16, div=100, blsb=True),
    signal("Charge", "percent", "stateOfCharge", bix=48, div=2, max=100),
    rax="7BB",
    fcm1=True,
)
OUTSIDE = command("743", "220E02", signal("Outside temperature", "fahrenheit"), rax="763")
# 50 mph, -20 A at 360 V, 80% and 50 °F.
REPLIES = {
    "797.79A.221201": "79A0562120101F4",
    "79B.7BB.2101|fc=1": "7BB10096101FF38A08C\n7BB210000A0AAAAAAAA",
    "743.763.220E02": "76304620E0232",
}


def write_profile(folder, *commands, **more):
    path = folder / "signals.json"
    path.write_text(json.dumps({"commands": commands} | more))
    return path


def write_replies(folder, replies, supported=None):
    path = folder / "replies.json"
    listed = {
        key: [{"response": text} for text in ([texts] if isinstance(texts, str) else texts)]
        for key, texts in replies.items()
    }
    path.write_text(json.dumps({"supported": supported or {}, "replies": listed}))
    return path
