"""Owners: the decisions that they propose, and how each is admitted or refused."""
