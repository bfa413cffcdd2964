"""The adapter and gpsd, as one row of readings a second."""
