"""Long fixed-point matrices whose products run on BLAS without rounding (Ozaki's scheme)."""
