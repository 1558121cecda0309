"""The symbolic layer: kernels, monomials and what is derived from them."""
