"""The limit of square loss and interpolation."""
