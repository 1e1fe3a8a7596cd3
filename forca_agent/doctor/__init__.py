"""The doctor's checks that need this machine, and those that run before each real rollout."""
