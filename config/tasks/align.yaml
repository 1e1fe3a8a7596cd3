scene: align
instruction: >-
  Push every cardboard box on the table flush against the front of the blue rack's base. One side of
  each box must end up within 1 mm of the base along its whole width, and parallel to it within
  0.5 degrees. The boxes must stay upright, and be at rest at the end. The rack is bolted down.
time_limit: 120
tool: gripper
conditions:                # a range is drawn from the seed; `--set` fixes one
  boxes: [2, 4]            # rounded down: two or three
  mass: [0.8, 1.2]         # kg; each box is up to 20% lighter or heavier
  friction: [0.3, 0.5]     # between the boxes and the table; each is up to 10% off
  imbalance: [0.2, 0.3]    # of a box's width, from its middle to its centre of mass, left or right
