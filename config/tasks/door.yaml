scene: door
instruction: >-
  Open the latched door: grasp its lever, a horizontal metal bar, 30 mm from the free end. Press
  the lever down as far as it goes, pull the door open by at least 30 degrees, and let go.
time_limit: 90
tool: gripper
conditions:                     # a range is drawn from the seed; `--set` fixes one
  lever_force: [10, 20]         # N at the grasp, to hold the lever at its end stop
  lever_travel: [0.52, 0.87]    # rad to the end stop; the bolt clears in the last tenth
  stop_stiffness: [4000, 8000]  # N/m at the grasp
  pull_force: [6, 12]           # N at the grasp, to keep the door turning
  friction: [0.4, 0.5]          # between the fingers and the lever
  depth_error: [0.008, 0.0125]  # m, towards or away from the camera, on the shiny lever
