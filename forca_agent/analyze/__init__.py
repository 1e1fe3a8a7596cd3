"""Metrics and contact events of any recording: our own, or a wrench log from elsewhere."""
