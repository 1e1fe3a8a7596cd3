"""The runner, the recorder and the agent, as nodes."""
