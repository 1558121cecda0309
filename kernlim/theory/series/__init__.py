"""Series in 1/σ of any formula, and the limits that follow from them."""
