"""The claims of Lippert and Rifkin (2006)."""
