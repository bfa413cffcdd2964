"""Preparing a flashed card, so that its first boot needs no keyboard."""
