"""Softpedal on the desktop: fits the models that the cab runs."""
