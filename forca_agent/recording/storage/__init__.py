"""Puts messages into a rosbag2 folder (MCAP), with every message definition inside."""
