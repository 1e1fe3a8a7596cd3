std_msgs/Header header
float64 width
bool holding
