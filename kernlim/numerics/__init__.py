"""Everything that computes numbers."""
