# A real cell. Copy this file, fill in every empty value, and give it to --cell.
# An empty value has no default: it must come from your hardware. Any other key of twin.yaml may be
# added. Units are SI: metres, kilograms, seconds, newtons, radians. Write numbers without units.
# `world` is the arm's `base_link`, whose x and y are opposite to the pendant's. The table is z = 0.
# A quaternion is [x, y, z, w], or {x: .., y: .., z: .., w: ..}.

kind: real
drivers: start           # forca starts ur_robot_driver and realsense2_camera; or `attach`
network: loopback        # `open` if a driver runs on another machine; that lets others command too

arm:
  model:                 # ur3e, ur5e, ur7e, ur10e, ur12e or ur16e
  address:               # the robot's IP address; "" will do with `attach`
  kinematics:            # its factory calibration, from beside this file. To extract it:
                         #   ros2 launch ur_calibration calibration_correction.launch.py \
                         #     robot_ip:=ADDRESS target_filename:=calibration.yaml
  headless: false        # true needs remote control, and no Play on the pendant

gripper:                 # a WSG-50, with its binary protocol over TCP
  address:
  port: 1000

mounted: gripper         # one of config/tools, or your own with all the keys of gripper.yaml
tools:
  gripper:               # rough values will do until `forca calibrate` has measured them
    length:              # from the flange to the tip, along the flange's z
    mass:                # of all that hangs on the force sensor, with cables and the wrist camera
    centre_of_mass:      # [x, y, z] in `tool0`

sensor:                  # set the pendant's TCP to zero, and its payload to the tool above
  includes_weight: false # the UR takes the pendant's payload out itself; a separate sensor does not
  # For a separate sensor, which you start yourself, also name its topic under `topics`:
  # separate: true
  # frame: ft_sensor     # the frame_id of its messages
  # rate: 1000           # Hz, at least 100
  # sign: on_tool        # it reads what acts on the tool; or by_tool
  # position: [0, 0, 0.03]    # of that frame in `tool0`
  # quaternion: [0, 0, 0, 1]
  # max_bias: 8          # N; the most that it may read with nothing touching

workspace:               # the box that the tool's tip stays in, as [x, y, z] in `world`
  low:
  high:

limits:                  # low, for a first day; without these lines, the twin's hold
  force: 20              # N
  speed: 0.1             # m/s

camera:                  # the pose of `child` in `parent`
  parent: world
  child: camera_color_optical_frame
  serial: ""             # needed if forca starts two cameras
  position:
  quaternion:
  calibration_error:     # the calibration's residual

wrist_camera:            # or `wrist_camera: none`, without the lines below
  parent: tool0
  child: wrist_camera_color_optical_frame
  serial: ""
  position:
  quaternion:
  calibration_error:

topics:                  # only where yours differ from the drivers' own; twin.yaml lists them all
  # wrench: /ft_sensor/wrench
  # camera: /camera/camera
