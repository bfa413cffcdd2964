"""The driver's screen. Nothing here imports NumPy, so the first frame comes early."""
