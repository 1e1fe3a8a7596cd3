# gripper.yaml explains the keys.
description: >-
  A Y-shaped peeler. Its sprung blade lies along the tool's x axis, is 30 mm long, cuts in both
  directions of y, and gives by 1 mm under 3 to 5 N. The tip is the middle of the blade, 50 mm
  beyond the gripper's fingers.
length: 0.23
mass: 1.24
centre_of_mass: [0, 0, 0.074]
fingers: [-0.125, -0.05, 0.01]
spheres:
  - [-0.042, 0, -0.162, 0.056]
  - [0.042, 0, -0.162, 0.056]
  - [0, 0, -0.2, 0.05]
  - [0, 0, -0.012, 0.019]
  - [0, 0, -0.06, 0.03]
solids:
  - [[0, 0, 0.069], [0.146, 0.05, 0.072]]
