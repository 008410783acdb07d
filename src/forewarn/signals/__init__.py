"""Filters and tag selection."""
