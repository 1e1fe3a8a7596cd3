scene: air-two-objects
instruction: >-
  In the workshop, a red hammer hangs by its head on two pegs of a pegboard. The pegs' ends turn up.
  First put the hammer into the blue basket, and let go. Only then move the yellow wrench, which
  lies on the workbench: lay it flat on the upper of the two cyan shelves, on the shelf itself, and
  let go. Neither may fall more than 5 cm. The other tools, and the tins on the shelf, stay within
  3 cm of where they are.
time_limit: 300
tool: gripper
cell: air
conditions:                  # a range is drawn from the seed; `--set` fixes one
  hammer_mass: [0.35, 0.6]   # kg; held level, 0.7 takes the front rotors to their limit
  wrench_mass: [0.2, 0.4]    # kg
  friction: [0.6, 0.9]       # of both
  shelf_height: [1.55, 1.7]  # of the upper shelf's top
