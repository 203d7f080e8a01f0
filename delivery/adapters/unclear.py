"""The error with which a stock adapter leaves an outcome unknown."""


class Unclear(Exception):
    """What came back proves neither that the action was applied nor that it was not."""
