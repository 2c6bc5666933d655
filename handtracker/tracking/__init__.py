"""From pictures to hands: search, tracks, 3D, gestures and smoothing."""
