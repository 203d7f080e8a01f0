"""Actions with consequences: authorized, sent once, and reconciled after a crash."""

from .adapter import Adapter, Mismatch, NotApplied, Pending
from .adapters import (
    Batch,
    BatchItem,
    BatchReceipt,
    Command,
    CommandReceipt,
    FileReceipt,
    FileText,
    FileWrite,
    Http,
    HttpReceipt,
    HttpRequest,
    from_functions,
)
from .authorization import Allow, Ask, Authorizer, Deny, allow
from .effect import Effect, Fence
from .effects import Effects

__all__ = [
    "Adapter",
    "Allow",
    "Ask",
    "Authorizer",
    "Batch",
    "BatchItem",
    "BatchReceipt",
    "Command",
    "CommandReceipt",
    "Deny",
    "Effect",
    "Effects",
    "Fence",
    "FileReceipt",
    "FileText",
    "FileWrite",
    "Http",
    "HttpReceipt",
    "HttpRequest",
    "Mismatch",
    "NotApplied",
    "Pending",
    "allow",
    "from_functions",
]
