"""Softpedal in the cab: all that a Raspberry Pi installs."""

import os

# onnxruntime reads this once, at import, and otherwise sends telemetry.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
