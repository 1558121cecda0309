"""Values with proved digits, and the mpmath evaluator that they are held against."""
