"""Which sensor, which cause, how severe, how soon."""
