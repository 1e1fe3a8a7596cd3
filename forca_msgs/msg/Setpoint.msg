# What the servo skill follows until the next one: m/s, rad/s and N, in `world`.
geometry_msgs/Vector3 velocity
geometry_msgs/Vector3 angular
geometry_msgs/Vector3 press
