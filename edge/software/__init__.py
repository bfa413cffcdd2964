"""Installing new software on a unit, and going back from it."""
