"""Hypothesis strategies for the claims, with their hypotheses built in."""
