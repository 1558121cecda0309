"""Hold a float64 solver against certified values, over a range of widths."""
