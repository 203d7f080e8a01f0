"""The stock adapters."""
