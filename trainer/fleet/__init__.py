"""Fleet records."""
