"""The kinds of node that wait: for children, for a time, or for a signal."""
