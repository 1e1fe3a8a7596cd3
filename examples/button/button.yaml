mjcf: button.xml
instruction: Press the red button all the way down, with no more than 15 N, and let it come back up.
time_limit: 30
tool: stylus
start: {position: [0.4, 0.15, 0.25]}
conditions:
  x: [0.5, 0.62]
  y: [-0.15, 0.0]
  spring: [500, 1000]   # N/m
success:
  pressed: {joint: button, min: 0.0045, ever: true}
  released: {joint: button, max: 0.001}
  gentle: {sensor: peak_force, max: 15}
