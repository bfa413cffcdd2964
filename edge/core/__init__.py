"""What all other packages share: channels, vehicle facts, trips' records, measures, settings and errors."""
