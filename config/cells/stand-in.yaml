# A real cell, but for its hardware. To practise, run `forca stand-in` in one terminal, and give
# any command `--cell stand-in` in another. real.yaml explains the keys.
kind: real
drivers: attach
arm: {model: ur5e, kinematics: nominal}
gripper: {address: 127.0.0.1, port: 21500}
mounted: gripper
tools:
  gripper: {length: 0.18, mass: 1.2, centre_of_mass: [0, 0, 0.07]}
sensor: {includes_weight: false}
workspace: {low: [0.2, -0.5, -0.005], high: [0.95, 0.5, 0.75]}
camera:
  parent: world
  child: camera_color_optical_frame
  position: [0.30, -0.52, 0.72]
  quaternion: [-0.8668, 0.27077, -0.12485, 0.39968]
  calibration_error: 0.003
wrist_camera:
  parent: tool0
  child: wrist_camera_color_optical_frame
  position: [0.0, -0.06, 0.043]
  quaternion: [0.0, 0.0, 0.0, 1.0]
  calibration_error: 0.003
