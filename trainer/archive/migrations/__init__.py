"""The longer migrations of the catalogue. `trainer/archive/schema.py` lists them all."""
