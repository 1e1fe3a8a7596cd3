"""From a state to a command: the guard, the body and the controller that joins them."""
