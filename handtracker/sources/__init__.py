"""Pictures from photos, clips, webcams, RGB-D folders and recordings."""
