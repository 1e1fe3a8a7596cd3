# A real aerial cell, but for its hardware. To practise, run `forca stand-in --task air-pick` in one
# terminal, and give any command `--cell air-stand-in` in another. For your own robot, copy this file
# and replace every value: a real cell must state them all. air.yaml explains the keys.
kind: real
body: aerial
flight:
  mass: 3.3
  centre_of_mass: [-0.1, 0.0, 0.02]
  inertia: [0.09, 0.09, 0.15]
  rotor_circle: 0.28
  rotor_radius: 0.12
  shoulder: [0.1, 0.0, -0.12]
  links: [0.24, 0.22, 0.05]
  link_masses: [0.12, 0.1, 0.08]
  link_radius: 0.025
  stiffness: 420.0
  clearance: 0.05
  tilt: 0.35
  thrust: 0.9
  free_at_start: 1.05
  world_frame: odom
  base_frame: base_link
gripper: {address: 127.0.0.1, port: 21500}
mounted: gripper
tools:
  gripper: {length: 0.18, mass: 0.35, centre_of_mass: [0, 0, 0.07]}
workspace: {low: [-2.6, -2.0, 0.1], high: [2.6, 2.0, 2.5]}
wrist_camera:
  parent: tool0
  child: wrist_camera_color_optical_frame
  position: [0.0, -0.09, 0.03]
  quaternion: [0.0, 0.0, 0.0, 1.0]
  calibration_error: 0.003
