"""Vehicles, repairs and fills from the files that workshops, fuel cards and apps export."""
