"""One step through signals, models and coach; a trip's summary; replay, export and fills."""
