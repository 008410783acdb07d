"""Many assets at once."""
