scene: pick-place
instruction: >-
  Among the things on the table, put the red one into the blue bin, and the green one onto the
  shelf of the wooden rack, which is open above. Set them down and let go: they may not fall by
  more than 10 mm. Everything else stays on the table.
time_limit: 150
tool: gripper
conditions:                # a range is drawn from the seed; `--set` fixes one
  others: [4, 6.99]        # things beside the two (rounded down)
  density: [600, 2700]     # kg/m³, of the two
  friction: [0.4, 0.7]
  shelf_slope: 0           # degrees by which the shelf hangs towards its open side
