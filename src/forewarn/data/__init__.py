"""From exports to recordings."""
