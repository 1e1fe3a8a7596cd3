"""The little that forca adds to rclpy."""
