"""Options and output that the unit's commands and the trainer's share."""
