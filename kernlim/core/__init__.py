"""Errors, exact numbers, the problem and its conventions."""
