scene: air-align
instruction: >-
  Somewhere in the workshop, yellow cartons stick out of a shelf of a blue rack. Push each one in
  until its front is flush with the shelf's front edge: the middle of its front within 15 mm of the
  edge, in or out, and its front parallel to the edge within 5 degrees. The rack has no back. At the
  end every carton stands upright on that shelf, at rest, and the robot touches none.
time_limit: 240
tool: gripper
cell: air
conditions:                # a range is drawn from the seed; `--set` fixes one
  cartons: [2, 4]          # rounded down: two or three
  mass: [0.8, 1.4]         # kg; each carton is up to 20% lighter or heavier
  friction: [0.3, 0.5]     # between the cartons and the shelf; each is up to 10% off
  imbalance: [0.15, 0.27]  # of a carton's width, from its middle to its centre of mass, left or right
