"""What a part must provide, the registry of parts, and the revisions of users' code."""
