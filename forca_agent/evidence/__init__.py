"""What the model is shown of a rollout. All of it comes from the bag."""
