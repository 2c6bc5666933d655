"""Pictures from photos, clips, webcams, RGB-D folders and recordings."""

from handtracker.cameras.sources.opening import open_source
from handtracker.cameras.sources.source import Source, SourceInfo

__all__ = ["Source", "SourceInfo", "open_source"]
