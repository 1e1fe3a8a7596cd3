"""Solvers for the payload, the tool's tip and the cameras. Each refuses what it cannot determine."""
