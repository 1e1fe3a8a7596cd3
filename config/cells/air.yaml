# The twin's aerial manipulator, and the defaults of every cell that says `body: aerial`.
# What is not said here is as in twin.yaml. `world` is the room, with its floor at z = 0.

kind: twin
body: aerial

flight:                         # in the base's axes: x forward, z up
  mass: 3.3                     # kg, without the arm and the tool
  centre_of_mass: [-0.1, 0.0, 0.02]   # the battery balances the arm
  inertia: [0.09, 0.09, 0.15]   # kg·m², about that
  rotor_circle: 0.28            # from the base's origin to each rotor's axis
  rotor_radius: 0.12            # with its guard; the hull is also this far above and below
  shoulder: [0.1, 0.0, -0.12]
  links: [0.24, 0.22, 0.05]     # upper arm, forearm, and from the wrist to the flange
  link_masses: [0.12, 0.1, 0.08]
  link_radius: 0.025
  stiffness: 420.0              # N/m, with which the flight stack holds its setpoint
  clearance: 0.05               # the rotors keep this far from all that the camera has seen
  tilt: 0.35                    # rad; more is a fault
  thrust: 0.9                   # the share of its thrust that a rotor may give
  free_at_start: 1.05           # at each reset, a column of this radius round the base is clear
  world_frame: world            # the flight stack's own names for `world` and for the base
  base_frame: base_link

topics:                         # twin.yaml lists the flight stack's other four
  joints: /flight/joint_states
  wrench: /flight/thrust

limits:
  force: 25.0
  torque: 4.0
  speed: 0.6                    # of the tip, and of the base
  angular_speed: 0.9
  free_force: 7.0
  approach_speed: 0.04
  acceleration: 0.7
  joint_speed: 1.5

diagnostics:
  force: 12.0
  torque: 4.0
  speed: 0.5

workspace:                      # the geofence, for the tip and the rotors
  low: [-2.6, -2.0, 0.1]
  high: [2.6, 2.0, 2.5]

tools:
  gripper:
    mass: 0.35

sensor:                         # there is none: the wrench is estimated
  max_bias: 3.0
  cutoff: 5.0
  touch_force: 1.0

wrist_camera:                   # high, to see over the fingers
  position: [0.0, -0.09, 0.03]

fit_range: 1.5
