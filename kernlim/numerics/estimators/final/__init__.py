"""The solution for the final vectors, with more bits where float64 cannot hold it."""
