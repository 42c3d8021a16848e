"""What a part must provide, the registry of parts, and the code of users' own."""
