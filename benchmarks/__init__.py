"""Measurements for docs/figures.md. Run `make bench`."""
