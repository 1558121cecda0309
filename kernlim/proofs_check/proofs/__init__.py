"""Proofs that hold at every point, where a search could only sample."""
