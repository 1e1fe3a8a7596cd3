# The twin's cell, and the defaults of every cell: your own file needs `kind` and what differs.
# Units are SI. Positions are in `world`, which is the arm's `base_link`.

kind: twin          # a real cell is refused until a person can approve each program
network: loopback   # `open` lets other machines see, and command, the graph
paced: false        # true makes the twin wait for each command; for tests on a busy machine

limits:
  force: 30.0            # N; a program can only tighten force, torque and speed
  torque: 8.0            # N·m, about the tool's tip
  speed: 0.25            # m/s
  angular_speed: 1.0     # rad/s
  free_force: 6.0        # N, at which a move that expects no contact stops
  approach_speed: 0.02   # m/s towards anything that the camera has seen
  acceleration: 0.8      # m/s²
  joint_speed: 2.0       # rad/s

workspace:               # the box that the tool's tip stays in
  low: [0.2, -0.5, -0.005]
  high: [0.95, 0.5, 0.75]

mounted: gripper         # a task may name another of `tools`
tools:
  gripper:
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
  stylus:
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

sensor:
  includes_weight: true   # false if the driver has already taken the tool's weight out
  max_bias: 8.0           # N; a larger reading in free space is not zeroed away
  cutoff: 25.0            # Hz, of the filter on the conditioned wrench
  touch_force: 1.5        # N; contact ends again at 60% of this

camera:                   # the colour camera's optical frame in `world`
  position: [0.30, -0.52, 0.72]
  quaternion: [-0.8668, 0.27077, -0.12485, 0.39968]
  calibration_error: 0.003
  frame_rate: 2.0         # of the twin's camera on the graph

timeouts:                 # seconds
  pause: 0.03             # without a state, a setpoint or the runner, the arm brakes
  sensor: 0.5             # without a state, the cell faults
  runner: 1.0             # without the runner's heartbeat, the rollout stops
  tick: 1.0               # a program that is silent for this long in a servo loop is stopped
  thinking: 10.0          # the same, anywhere else
  camera: 10.0            # without a new frame, the cell faults
