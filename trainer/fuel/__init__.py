"""Fuel models."""
