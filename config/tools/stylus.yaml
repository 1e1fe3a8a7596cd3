# gripper.yaml explains the keys.
description: >-
  A 10 mm ball on a rod that stands out 60 mm beyond the gripper's fingers. The tip is the far
  end of the ball.
length: 0.24
mass: 1.22
centre_of_mass: [0, 0, 0.072]
fingers: [-0.135, -0.06, 0.01]
spheres:
  - [-0.042, 0, -0.172, 0.056]
  - [0.042, 0, -0.172, 0.056]
  - [0, 0, -0.21, 0.05]
  - [0, 0, -0.005, 0.006]
  - [0, 0, -0.03, 0.016]
  - [0, 0, -0.075, 0.03]
solids:
  - [[0, 0, 0.069], [0.146, 0.05, 0.072]]
