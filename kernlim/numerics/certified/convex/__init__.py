"""Every loss but the square, at a finite width: approximate, then bound by the duality gap."""
