"""Limits, rules and events."""
