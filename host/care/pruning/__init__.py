"""How `remit prune` removes old work."""
