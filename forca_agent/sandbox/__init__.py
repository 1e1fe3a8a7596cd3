"""Runs a program where it can reach nothing but its runner."""
