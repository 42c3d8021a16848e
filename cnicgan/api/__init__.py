"""What the public functions and the commands for one's own images do."""
