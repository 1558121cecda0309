"""The convex solvers: quadratic programs, and Newton's method."""
