"""One module for each `softpedal-trainer` command. Each imports its heavy parts only when it runs."""
