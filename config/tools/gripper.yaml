description: >-
  A parallel gripper that opens to 0.11 m along the tool's x axis. The tip is midway between
  the ends of the fingers. Each finger is a rubber-faced block, 8 mm thick (x), 18 mm wide (y)
  and 75 mm long (z); behind them is the body, 146 mm (x) by 50 mm (y).
length: 0.18                     # from the flange to the tip, along the flange's z
mass: 1.2                        # kg below the force sensor
centre_of_mass: [0, 0, 0.07]     # in the flange's frame
fingers: [-0.075, 0.0, 0.01]     # their root and end along z from the tip, and their radius
spheres:                         # x, y, z from the tip, and radius: they enclose the rest
  - [-0.042, 0, -0.112, 0.056]
  - [0.042, 0, -0.112, 0.056]
  - [0, 0, -0.15, 0.05]
solids:                          # boxes that must touch nothing: middle and size, in the flange's frame
  - [[0, 0, 0.069], [0.146, 0.05, 0.072]]
