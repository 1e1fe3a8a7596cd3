scene: surface
instruction: >-
  Find the plate below the tool by touch, then slide 0.10 m along +x while pressing on it with 6 N.
time_limit: 90
tool: stylus
conditions:                # a range is drawn from the seed; `--set` fixes one
  stiffness: [4000, 5000]  # N/m, tool and plate together
  friction: [0.3, 0.5]
  bumps: 0                 # m, amplitude of waves 60 mm long, along both x and y
  texture: 0               # m, amplitude of a ripple 10 mm long, along both x and y
  edge: 0                  # m, a rise over 3 mm, 30-70 mm from the start along +x
  sway: 0                  # m, peak of a random 0.2-0.7 Hz vertical motion, as of a hand
