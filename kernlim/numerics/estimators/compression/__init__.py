"""Compress a fitted scikit-learn model, by fitting a sparse machine to its own answers."""
