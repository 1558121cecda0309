"""A kernel matrix as a series in 1/σ, in coordinates where its orders can be read off."""
