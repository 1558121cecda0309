"""What the estimators need only in order to fit. Each name in fitting.pyi loads on first use.

Fitting takes SymPy and python-flint, and a fitted Gaussian model needs neither.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__package__, __file__)
