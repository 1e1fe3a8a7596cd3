# One line of a rollout's timeline. `line` is the program's, or 0.
std_msgs/Header header
string kind
string text
uint32 line
