"""Name code by what it says, the same on every machine and Python version."""

from .reach import Registry
from .walk import digest, remember

__all__ = ["Registry", "digest", "remember"]
