"""Each thing that an operator can do or ask, once. Commands and console both call these."""
