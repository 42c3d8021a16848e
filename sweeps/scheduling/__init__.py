"""Which job is next, and when to stop."""
