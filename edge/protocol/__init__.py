"""What unit and trainer say to each other. No I/O happens here."""
