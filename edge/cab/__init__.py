"""The 1 Hz loop, its wiring to devices, the screen and the keys."""
