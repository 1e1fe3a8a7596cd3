"""The API of programs. It runs inside the sandbox, and only passes messages out."""
