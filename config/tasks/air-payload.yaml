scene: air-payload
instruction: >-
  Three red bottles, all alike, and two blue baskets, both alike, stand on a table at one end of the
  hall. Bring all five to the green table at the other end, and leave them standing upright on it,
  at rest and let go; a bottle may stay in a basket. Each basket has a rigid bar for a handle, and
  room for a bottle on either side of that. A trip is a crossing of the hall's middle, either way,
  with anything carried. The robot's payload limit is the mass that, hanging under a tool that
  points down, takes `robot.thrust` to 0.9 in a hover; you are not told it. Make no more trips than
  the fewest that are possible with loads of at most 85% of that limit.
time_limit: 420
tool: gripper
cell: air
conditions:                # a range is drawn from the seed; `--set` fixes one
  bottle_mass: [0.5, 0.6]  # kg
  basket_mass: [0.25, 0.33]
  capacity: [1, 3]         # rounded down: the payload limit lets a basket take one bottle, or two
