scene: knock
instruction: >-
  Strike the object on the board once, so that it slides and comes to rest with its middle on the
  green band, which is 30 mm wide. It must slide freely for at least 80% of the way: do not push it
  there. Each rollout is one attempt.
time_limit: 30
tool: stylus
cell: twin-strike
conditions:                # a range is drawn from the seed; `--set` fixes one
  object: cube             # cube (61.9 g) or cylinder (663.6 g)
  board: whiteboard        # whiteboard (friction 0.18-0.28) or wood (0.35-0.50)
  distance: [0.1, 0.2]     # m from the object to the middle of the band
