"""The PyQt6 windows. They display and ask; all deciding stays in `handtracker`."""
