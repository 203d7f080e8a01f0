"""The ledger: its tables, its two databases, and the one writer."""
