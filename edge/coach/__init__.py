"""Events, cues and the trip grade."""
