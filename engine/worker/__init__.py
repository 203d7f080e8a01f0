"""The worker: it leases runs and executes their nodes."""
