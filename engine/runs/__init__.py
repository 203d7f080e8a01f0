"""Runs: how one moves from state to state, and how it is commanded and read."""
