"""The node graph: its declaration, and how it is started."""
