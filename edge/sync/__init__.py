"""Trips to the trainer and signed bundles back, over HTTPS or on a USB stick."""
