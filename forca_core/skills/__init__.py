"""Skills: each turns the state of a body into a tool velocity, one tick at a time."""
