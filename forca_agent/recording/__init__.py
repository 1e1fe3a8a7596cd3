"""Writing a rollout to a rosbag2 folder, and reading it back."""
