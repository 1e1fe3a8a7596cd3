# The twin's cell, and the defaults of every cell: your own file needs `kind` and what differs.
# For a real cell, start from real.yaml: what must be measured there takes no default from here.
# Units are SI. Positions are in `world`, which is the arm's `base_link`.

kind: twin          # or real
body: arm           # or aerial, whose own defaults are in air.yaml
drivers: attach     # of a real cell: `start` them, or `attach` to those that run
network: loopback   # `open` lets other machines see, and command, the graph
paced: false        # true makes the twin wait for each command; for tests on a busy machine
ask_person: false   # true makes the twin ask for resets, approvals and verdicts, as a real cell does

arm:
  model: ur5e            # ur3e, ur5e, ur7e, ur10e, ur12e or ur16e
  kinematics: nominal    # or the file that ur_calibration has written for this very arm
  address: ""            # of the robot, if forca starts its driver
  headless: false        # true: the driver sends its program itself; needs remote control

gripper:                 # a real cell's WSG-50
  driver: wsg50          # or `own`: a node of yours serves /forca/gripper/grip
  address: ""
  port: 1000

topics:                  # where the drivers are
  joints: /joint_states
  wrench: /force_torque_sensor_broadcaster/wrench
  tcp_pose: /tcp_pose_broadcaster/pose
  speed_scaling: /speed_scaling_state_broadcaster/speed_scaling
  description: /robot_description
  controller: /forward_position_controller  # the rest are nodes, with their topics beneath them
  controller_manager: /controller_manager
  status: /io_and_status_controller
  camera: /camera/camera
  wrist_camera: /wrist_camera/wrist_camera
  odometry: /flight/odometry                # these four are only an aerial body's
  throttle: /flight/throttle
  setpoint: /flight/setpoint
  joint_commands: /flight/joint_commands

limits:
  force: 30.0            # N; a program can only tighten force, torque and speed
  torque: 8.0            # N·m, about the tool's tip
  speed: 0.25            # m/s
  angular_speed: 1.0     # rad/s
  free_force: 6.0        # N, at which a move that expects no contact stops
  approach_speed: 0.02   # m/s towards anything that the camera has seen
  acceleration: 0.8      # m/s²
  joint_speed: 2.0       # rad/s

diagnostics:             # a diagnostic program keeps to these too
  force: 12.0
  torque: 4.0
  speed: 0.15

strike:                  # the guard's only exemption; 50 ms after impact the limits hold again
  allowed: false
  speed: 1.0             # m/s
  travel: 0.3            # m, with run-up and braking
  impulse: 1.5           # N·s

workspace:               # the box that the tool's tip stays in
  low: [0.2, -0.5, -0.005]
  high: [0.95, 0.5, 0.75]

tools: {}                # changes to the files in config/tools, by name
mounted: gripper         # on the twin, the task says which tool is on

sensor:
  includes_weight: true   # false if the driver has already taken the tool's weight out
  max_bias: 8.0           # N; a larger reading in free space is not zeroed away
  cutoff: 25.0            # Hz, of the filter on the conditioned wrench
  touch_force: 1.5        # N; contact ends again at 60% of this
  sign: on_tool           # the wrench is what acts on the tool; or by_tool
  separate: false         # true for a sensor other than the arm's own, which the rest describes
  frame: ""               # the frame_id of its messages
  rate: 500.0             # Hz, at least 100
  position: [0.0, 0.0, 0.0]         # of that frame in `tool0`
  quaternion: [0.0, 0.0, 0.0, 1.0]

camera:                   # the colour camera's optical frame in `world`
  parent: world
  child: camera_color_optical_frame
  serial: ""              # needed if forca starts two cameras
  position: [0.30, -0.52, 0.72]
  quaternion: [-0.8668, 0.27077, -0.12485, 0.39968]
  calibration_error: 0.003
  frame_rate: 2.0         # of the twin's camera on the graph

wrist_camera:             # its optical frame in `tool0`; `wrist_camera: none` if there is none
  parent: tool0
  child: wrist_camera_color_optical_frame
  serial: ""
  position: [0.0, -0.06, 0.043]
  quaternion: [0.0, 0.0, 0.0, 1.0]
  calibration_error: 0.003
  housing: [0.124, 0.029, 0.026]  # behind the lens, along the optical x, y and z

fit_range: 10.0           # planes and objects are fitted only this near a camera
segmenter: geometry       # or a SAM model's name or folder, such as facebook/sam2.1-hiera-large
planner: ompl             # or moveit, which needs moveit_py

timeouts:                 # seconds
  pause: 0.03             # without a state, a setpoint or the runner, the arm brakes
  sensor: 0.5             # without a state, the cell faults
  runner: 1.0             # without the runner's heartbeat, the rollout stops
  tick: 1.0               # a program that is silent for this long in a servo loop is stopped
  thinking: 10.0          # the same, anywhere else
  camera: 10.0            # without a new frame, the cell faults
  person: 1800.0          # without an answer to a question, the run stops
  link: 1.0               # without a sign of an agent on another host, the rollout stops
