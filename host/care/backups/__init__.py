"""How `remit backup`, `restore` and `copy` move a ledger's rows."""
