"""What touches the cell: its nodes, the gripper driver, and the `robot` that programs see."""
