"""The aerial manipulator's twin, its flight stack, and the rooms that it flies in."""
