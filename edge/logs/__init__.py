"""Other apps' files, as one row of readings a second."""
