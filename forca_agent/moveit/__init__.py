"""moveit_py as a planner. Written against its Jazzy source (2.12.4); it has not run against it."""
