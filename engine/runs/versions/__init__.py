"""Runs whose code has changed."""
