"""What a workflow may do with its own ledger: read it, and give it commands."""
