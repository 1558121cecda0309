"""The verdicts of a verification, as text and as an HTML report."""
