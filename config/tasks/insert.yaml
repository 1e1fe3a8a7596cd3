scene: insert
instruction: >-
  Take the red peg out of its holder, insert it at least 25 mm deep into the hole in the top of the
  steel block, and let go of it. The peg is 16 mm in diameter and 70 mm long. The hole is upright,
  30 mm deep and 0.5 mm wider than the peg, and has no chamfer.
time_limit: 120
tool: gripper
conditions:                    # a range is drawn from the seed; `--set` fixes one
  clearance: 0.0005            # m, on the diameter
  friction: [0.3, 0.5]         # between the peg and the block
  grip_friction: [0.5, 0.7]    # between the fingers and the peg
  depth_error: [0.003, 0.0045] # m, towards or away from the camera, on the shiny block
