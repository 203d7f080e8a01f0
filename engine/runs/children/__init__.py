"""A run and the children of its child, map and loop nodes."""
