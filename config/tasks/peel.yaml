scene: peel
instruction: >-
  Peel one strip along the top of the cucumber in a single stroke, to within 25 mm of each end. The
  blade cuts when it is pressed on with 4.5 to 7.5 N: with less it skips, and with more it gouges.
time_limit: 60
tool: peeler
conditions:                # a range is drawn from the seed; `--set` fixes one
  stiffness: [3000, 5000]  # N/m, of the peeler
  friction: [0.3, 0.5]     # with the drag of cutting
  bumps: 0.003             # m; each is 25-40 mm long, and from a third of this to this high
