"""Results as text, LaTeX, CSV, JSON, plots and pages."""
