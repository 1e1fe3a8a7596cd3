"""The runner, the recorder and the agent as nodes, and the link between two hosts."""
