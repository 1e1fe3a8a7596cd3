scene: wipe
instruction: >-
  Wipe all the red marks off the vase with the sponge. They take some pressure, but the vase is
  fragile: never pass 15 N. Keep the sponge on the vase throughout each stroke, and lift it well
  clear between strokes. A stroke under 20 mm long counts as a skip.
  Someone may be holding the vase.
time_limit: 90
tool: sponge
conditions:                    # a range is drawn from the seed; `--set` fixes one
  stiffness: [1000, 3000]      # N/m, of the sponge
  friction: [0.3, 0.6]
  scrub: [0.018, 0.028]        # m of sliding at 5 N or more that takes a mark off; under 3 N, none does
  depth_error: [0, 0.003]      # m, towards or away from the camera, on the glaze
  warp: [0.001, 0.0025]        # m, amplitude of the camera's error in the vase's outline, in waves 70-100 mm long
  sway: 0                      # m, peak of a hand's random 0.2-0.7 Hz motion up and down; half that sideways
