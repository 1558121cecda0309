"""A cached property that holds no lock, as Python's own holds none from 3.12 on.

In 3.11 all instances share one lock for each property. A child that is forked while another
thread holds it would wait for ever, and so could two threads that also take python-flint's.
"""

import functools
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))
