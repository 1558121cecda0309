"""Epi-limits of families written in SymPy: proved bounds on them, at every point."""
