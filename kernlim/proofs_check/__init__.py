"""The claims, their checks, and the runner."""
