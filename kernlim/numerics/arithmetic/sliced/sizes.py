"""How long a slice is, and how many of its products add up exactly."""

# The bits from one slice to the next. No entry of a slice is above HALF in magnitude.
WIDTH = 22
HALF = 1 << (WIDTH - 1)
# Every partial sum of so many products of entries is an integer of at most 2^53, which float64
# holds. So BLAS commits no rounding, in whatever order it adds, and whether or not it fuses.
EXACT_TERMS = 2**53 // HALF**2
# An int64 holds so many such products, with room for the carries.
INTEGER_TERMS = 2**62 // HALF**2
