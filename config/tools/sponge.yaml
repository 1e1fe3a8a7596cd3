# gripper.yaml explains the keys.
description: >-
  A round, domed sponge, 44 mm across and 28 mm thick, on a handle along the tool's z axis. It gives
  by 1 mm under 1 to 3 N. The tip is the middle of its face, 40 mm beyond the gripper's fingers.
length: 0.22
mass: 1.24
centre_of_mass: [0, 0, 0.074]
fingers: [-0.115, -0.04, 0.01]
spheres:
  - [-0.042, 0, -0.152, 0.056]
  - [0.042, 0, -0.152, 0.056]
  - [0, 0, -0.19, 0.05]
  - [0, 0, -0.02, 0.026]
  - [0, 0, -0.065, 0.03]
solids:
  - [[0, 0, 0.069], [0.146, 0.05, 0.072]]
