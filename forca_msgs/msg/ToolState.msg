# The tool's tip in `world`, at 500 Hz. The wrench is what the tool exerts, about its tip.
std_msgs/Header header
geometry_msgs/Pose pose
geometry_msgs/Vector3 velocity
geometry_msgs/Wrench wrench
geometry_msgs/Vector3 unfiltered_force
# When the driver sent this wrench, in seconds on the wall clock.
float64 sensed_at
# The robot's speed scaling, from 0 to 1.
float64 speed_scale
# The share of its thrust that the busiest rotor gives; 0 on an arm.
float64 thrust
bool in_contact
# Not 0: do not act on this state. The values are those of forca_core.state.Problem.
uint8 problem
# An arm's six. An aerial body's x, y, z, yaw, roll and pitch, then its arm's four.
float64[] joints
