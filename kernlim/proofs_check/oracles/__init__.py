"""The claims' own evaluators, which share no formula with the code that they check."""
