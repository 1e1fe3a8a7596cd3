scene: air-sort
instruction: >-
  Red, green and blue bottles stand on the racks and tables of the hall. Just one has a black cap;
  the others' caps are white. It may be hidden behind one of the orange cartons, which cannot be
  moved. A red, a green and a blue bin stand side by side on one table. Put the bottle with the
  black cap into the bin of the bottle's own colour, and let go. The other bottles stay standing,
  within 5 cm of where they are.
time_limit: 300
tool: gripper
cell: air
conditions:                # a range is drawn from the seed; `--set` fixes one
  mass: [0.15, 0.45]       # kg, of each bottle
  diameter: [0.045, 0.065] # of each bottle
  hiding: [0.0, 1.0]       # above 0.5, the one with the black cap stands behind a carton
