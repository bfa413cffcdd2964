"""Sorting repair notes into systems."""
