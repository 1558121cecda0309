"""The notes that ship with the package, for the terminal and as a book."""
