"""What is found out about a program before anything moves."""
