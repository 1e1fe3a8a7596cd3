scene: air-cabinet
instruction: >-
  A white cabinet hangs on a wall of the hall. Its two blue doors meet in the middle, are hinged at
  their outer edges, and are held shut by magnets. Each has an upright, round, yellow bar for a
  handle. Open both doors, and carry the red bottle from inside to the green basket, which hangs
  from a bracket across the hall and can swing. At the end, each door stands open by at least 90
  degrees, the bottle rests in the basket, and the robot touches no door, bottle or basket.
time_limit: 300
tool: gripper
cell: air
conditions:                # a range is drawn from the seed; `--set` fixes one
  catch_force: [4.0, 10.0] # N at the handle, with which a magnet holds its door shut
  pull_force: [1.0, 4.0]   # N at the handle, against a hinge's friction
  mass: [0.15, 0.45]       # kg, of the bottle
  diameter: [0.045, 0.065]
  basket_mass: [0.3, 0.8]
  swing: [0.0, 0.08]       # rad, by which the basket swings at the start
