string name
lifecycle_msgs/State state
