"""The direct method: move the vectors so as to lower W(Z)."""
