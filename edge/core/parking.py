"""What tells parking from a halt or a fault, for the adapter's thread and the cutting of trips alike."""

# Longer than any red light or level crossing with the engine stopped.
PARKED_AFTER_S = 300
# A car that goes silent above this speed has a bus fault; nobody parks at it.
STOPPING_KMH = 15.0
