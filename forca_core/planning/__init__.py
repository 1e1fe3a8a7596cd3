"""Paths round what the cameras have seen, and grasps."""
