"""Trying a sensor's new address against the one that worked, so that a wrong one never leaves the unit blind."""

from msgspec.structs import replace

from edge.core.settings import BLUETOOTH_PORT
from edge.store.given_settings import Tried
from edge.store.setting_layers import SENSOR_KEYS, Layers

# Several tries to connect. Bluetooth must first search for the adapter and pair with it.
PATIENCE_S, BLUETOOTH_PATIENCE_S = 15, 120


def after_trying(layers: Layers, sensor: str, answers: bool, silent_s: float) -> Tried:
    """What is known once the sensor has run with the settings in force.

    Old and new take turns for as long as neither answers, as the adapter may be asleep, or not fitted yet.
    """
    tried, wanted, gone_back = layers.tried, layers.wanted(sensor), layers.has_gone_back(sensor)
    if SENSOR_KEYS[sensor][0] in layers.local | layers.options:
        return tried
    others = {name: settings for name, settings in tried.set_aside.items() if name != sensor}
    if answers and gone_back:
        return replace(tried, failed=tried.failed | {sensor: wanted})
    if answers:
        failed = {name: settings for name, settings in tried.failed.items() if name != sensor}
        return replace(tried, worked=tried.worked | {sensor: wanted}, set_aside=others, failed=failed)
    by_bluetooth = (
        (layers.worked(sensor) if gone_back else wanted).get("sensors.obd", "").startswith((BLUETOOTH_PORT, "ble:"))
    )
    if layers.fallback(sensor) is None or silent_s < (BLUETOOTH_PATIENCE_S if by_bluetooth else PATIENCE_S):
        return tried
    return replace(tried, set_aside=others if gone_back else others | {sensor: wanted})
