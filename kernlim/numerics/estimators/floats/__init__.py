"""An estimator's inputs and kernel in float64."""
