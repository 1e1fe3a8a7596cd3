"""The twin behind a cell: in lockstep, or as nodes on the drivers' topics."""
