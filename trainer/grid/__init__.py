"""The decision-making grid: which vehicles cost too much, and which habits that goes with."""
