"""`make check-boot`: cards booted in an emulated machine. docs/pi.md says what that checks."""
