"""Definitions, the ledger and the controller."""
