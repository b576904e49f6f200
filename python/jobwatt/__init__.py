"""Mark regions and count work, for the report of ``jobwatt run``.

Outside ``jobwatt run`` the markers do nothing, so they can stay in the code.
"""

from jobwatt._markers import Counter, Region, measured, region

__all__ = ["Counter", "Region", "measured", "region"]
