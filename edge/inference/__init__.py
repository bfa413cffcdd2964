"""The model bundle: its format, its verifier and its runtime."""
