"""Flat limits on given points, in exact arithmetic or in balls."""
