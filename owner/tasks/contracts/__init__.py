"""Contracts: what one sees of a stage, how it is called, and what is recorded of its answer."""
