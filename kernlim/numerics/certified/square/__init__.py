"""Square loss and interpolation at a finite width."""
