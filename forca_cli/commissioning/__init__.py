"""What `forca doctor` and `forca calibrate` need to reach a cell, or the twin."""
