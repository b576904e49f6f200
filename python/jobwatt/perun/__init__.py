"""perun's Python interface, on jobwatt's sampler.

    from jobwatt import perun

Under ``jobwatt perun monitor`` this package is also what ``import perun`` finds. It has to work
there with a Python that lacks the rest of jobwatt, so its imports are relative.
"""

import sys

from .api.decorator import monitor, perun, register_callback, register_live_callback

#: The release of perun whose interface this is.
__version__ = "0.9.1"

__all__ = ["__version__", "monitor", "perun", "register_callback", "register_live_callback"]

# Both names must lead to the same callbacks.
sys.modules.setdefault("jobwatt.perun", sys.modules[__name__])
