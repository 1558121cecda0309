"""Reference files: writing them, showing them, and computing them again."""
