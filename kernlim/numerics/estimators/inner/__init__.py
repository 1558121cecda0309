"""The problems that a sparse machine solves for fixed vectors."""
