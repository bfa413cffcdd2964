"""Training runs: fitting models from the archive, and grading trips with them."""
