"""Child processes that may hang or die at any moment, and the messages to and from them."""

from handtracker.processes.channel import Channel, PeerGoneError
from handtracker.processes.child import Child

__all__ = ["Channel", "Child", "PeerGoneError"]
