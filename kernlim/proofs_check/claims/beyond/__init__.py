"""What kernlim adds to the papers, and its own certificates."""
