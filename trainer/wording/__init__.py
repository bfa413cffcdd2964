"""The services' results and alerts as lines of text, for the commands and the console alike."""
