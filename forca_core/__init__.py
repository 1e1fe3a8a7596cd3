"""Maths and control, with no ROS and no I/O."""
