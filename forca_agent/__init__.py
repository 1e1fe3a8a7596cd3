"""The loop that writes, checks, runs and revises programs."""
