"""Brings the state of format 3 to format 4."""
