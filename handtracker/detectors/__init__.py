"""What watches the zones. Each folder learns, says what it can resolve, and gives `Evidence`."""
