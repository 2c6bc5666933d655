"""Pictures of the scene: through the camera, by depth, and from the side."""
