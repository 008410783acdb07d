"""Feeds, store and console."""
