"""robosuite as a cell, for benchmarks. It runs only under `benchmarks/robosuite_cell/python`."""

import logging

logging.disable(logging.WARNING)  # robosuite announces each of its optional parts, and each reset.
