"""Outputs and inputs, kept by a process of their own that holds the permit only on a lease.

That process imports this package and must start quickly: no NumPy or pydantic here.
"""

from handtracker.outputs.outputs import Outputs, OutputState

__all__ = ["OutputState", "Outputs"]
