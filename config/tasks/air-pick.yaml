scene: air-pick
instruction: >-
  Somewhere in the workshop, a red bottle stands on a table among other bottles. Put it into the
  blue bin, which is on another table, and let go. The other bottles stay standing where they are.
time_limit: 180
tool: gripper
cell: air
conditions:                # a range is drawn from the seed; `--set` fixes one
  mass: [0.15, 0.45]       # kg, of each bottle
  diameter: [0.045, 0.065] # of the red one
