"""The routes of `StableKernelRidge`. Each returns values with an estimate of their error."""
