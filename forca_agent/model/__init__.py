"""The language model, through the openai client."""
