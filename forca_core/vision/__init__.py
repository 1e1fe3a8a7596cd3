"""From an RGB-D frame to planes, objects and obstacles."""
