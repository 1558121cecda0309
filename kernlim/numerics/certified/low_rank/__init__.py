"""A kernel through a few of its columns, with a bound on what they leave out."""
