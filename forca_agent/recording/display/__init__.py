"""What a viewer draws, derived from the rest of the bag: never from the twin's truth."""
