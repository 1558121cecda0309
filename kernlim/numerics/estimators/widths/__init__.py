"""Learning a width for each feature, and the regularization, together with the vectors."""
