"""Actions with consequences: authorized, sent once, and reconciled after a crash."""

from .adapter import Adapter, Mismatch, NotApplied, Pending
from .authorization import Allow, Ask, Authorizer, Deny, allow
from .effect import Effect, Fence
from .effects import Effects

__all__ = [
    "Adapter",
    "Allow",
    "Ask",
    "Authorizer",
    "Deny",
    "Effect",
    "Effects",
    "Fence",
    "Mismatch",
    "NotApplied",
    "Pending",
    "allow",
]
