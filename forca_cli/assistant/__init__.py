"""The agent's tools, served to a coding assistant over the Model Context Protocol."""
