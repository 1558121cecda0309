"""The parts of `recheck`: reading a reference file, and comparing what it states."""
