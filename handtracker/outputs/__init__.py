"""The outputs and inputs. They run in their own process, which drops the permit by itself.

The monitor must keep renewing the permit, like a lease. The output process imports this package and
must start quickly, so nothing here may import NumPy or pydantic.
"""

from handtracker.outputs.outputs import Outputs, OutputState

__all__ = ["OutputState", "Outputs"]
