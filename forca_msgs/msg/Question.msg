# What a person is asked now. `id` is 0 while nothing is.
uint32 id
# reset, approve, judge or fault
string kind
string text
# For an approval: the program, its diff, its checks and its planned path.
string details
# x, y and z of each point on the tip's planned path.
float64[] path
