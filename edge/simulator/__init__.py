"""A physical car and driver, as readings or as a fake adapter and receiver."""
