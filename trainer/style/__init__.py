"""Driving-style models."""
