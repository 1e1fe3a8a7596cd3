scene: drawer
instruction: >-
  Open the drawer: grasp its handle, a horizontal metal bar, and pull the drawer out by at least
  0.10 m.
time_limit: 90
tool: gripper
conditions:                    # a range is drawn from the seed; `--set` fixes one
  pull_force: [8, 15]          # N to keep the drawer sliding
  friction: [0.4, 0.5]         # between the fingers and the handle
  depth_error: [0.008, 0.0125] # m, towards or away from the camera, on the shiny handle
