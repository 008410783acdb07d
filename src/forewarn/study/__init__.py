"""Method comparisons: on a user's data, and in the papers' experiments."""

from forewarn.study.comparing import compare

__all__ = ["compare"]
