"""Wi-Fi networks as NetworkManager's key files, which Bookworm and Trixie both read."""

import re
import uuid

from babel import Locale

from edge.core.errors import Choose, SoftpedalError

# Unicode has names for these too. The Pi would refuse them, and leave its radio off.
_NO_COUNTRIES = ("EU", "EZ", "QO", "UN", "XA", "XB", "ZZ")
_NAMESPACE = uuid.UUID("6f1d0c0e-53a7-4a0b-9d57-1c5b7e6a2f44")


def wifi_files(networks: tuple[tuple[str, str], ...], country: str | None) -> dict[str, bytes]:
    if not networks and country is None:
        return {}
    code = (country or "").strip().upper().replace("UK", "GB")
    if not code.isalpha() or code in _NO_COUNTRIES or code not in Locale("en").territories:
        raise SoftpedalError("A Pi needs its country's two letters, like DE, for Wi-Fi.", Choose("country", ("CODE",)))
    return {"wifi/country": code.encode()} | dict(_key_file(*network) for network in networks)


def _key_file(ssid: str, password: str) -> tuple[str, bytes]:
    name = ssid.encode(errors="surrogateescape")
    if not 1 <= len(name) <= 32:
        raise SoftpedalError(f"{ssid!r} is no Wi-Fi name, which has 1 to 32 bytes.", Choose("wifi", ("NAME PASSWORD",)))
    fits = password.isprintable() and 8 <= len(password.encode()) <= 63
    if password and not fits and not re.fullmatch("[0-9A-Fa-f]{64}", password):
        raise SoftpedalError(f'The password of {ssid!r} must have 8 to 63 characters. For an open network give "".')
    # By name, so that a new password replaces the old.
    key = uuid.uuid5(_NAMESPACE, name.hex())
    lines = [
        "[connection]",
        f"id=softpedal-{key.hex[:8]}",
        f"uuid={key}",
        "type=wifi",
        # Without end, as a vehicle often loses the signal while it joins.
        "autoconnect-retries=0",
        "[wifi]",
        # As a list of bytes, no name can be taken for syntax.
        f"ssid={''.join(f'{byte};' for byte in name)}",
    ]
    if password:
        escaped = password.replace("\\", "\\\\").replace(" ", "\\s")
        lines += ["[wifi-security]", "key-mgmt=wpa-psk", f"psk={escaped}"]
    lines += ["[ipv4]", "method=auto", "[ipv6]", "method=auto", ""]
    return f"wifi/softpedal-{key.hex[:8]}.nmconnection", "\n".join(lines).encode()
