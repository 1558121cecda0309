"""The marginal function W(Z) of the sparse machines, with proved digits."""
