"""Agent nodes: one durable loop over a model and its read-only tools."""
