"""Judges a cell's set-up from what its drivers publish. Nothing here listens, or moves anything."""
