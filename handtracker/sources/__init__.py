"""Pictures from photos, clips, webcams, RGB-D folders and recordings."""

from handtracker.sources.opening import open_source
from handtracker.sources.source import Source, SourceInfo

__all__ = ["Source", "SourceInfo", "open_source"]
