"""Float64 scikit-learn estimators: the direct method and its machines."""
