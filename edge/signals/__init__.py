"""Signals shared by cab and trainer.

Each is a pure step, `(state, chunk) -> (state, values)`, over consecutive seconds. It looks only
backwards, so any chunking of a trip gives the same values. NaN means missing.
"""
