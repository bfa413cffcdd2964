"""One module for each `softpedal` command. Each imports its heavy parts only when it runs."""
