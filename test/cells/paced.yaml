# The twin waits for each command, and nothing times out soon: a busy machine only slows a test.
kind: twin
paced: true
timeouts: {pause: 20, sensor: 30, runner: 30, tick: 30, thinking: 60, camera: 90, link: 30}
