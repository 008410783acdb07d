"""Plants with known faults."""
