"""Arrays and matrices of balls and rationals, their precision, and what they cost."""
