"""Reference values over a grid of widths and ridges."""
