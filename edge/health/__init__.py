"""Whether each part of a unit works, and what to do if not."""
