"""The claims of Wu, Schölkopf and Bakır (2006)."""
