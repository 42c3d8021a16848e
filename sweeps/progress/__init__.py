"""What a user sees while work is under way."""
