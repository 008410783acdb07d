"""Where readings come from. Sources only read, and each comes back by itself after a failure."""
