"""Method comparisons."""
