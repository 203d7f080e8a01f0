"""Actions with consequences: authorized, sent once, and reconciled after a crash."""

from typing import TYPE_CHECKING

from ..engine.lazy import on_first_use
from .adapter import Adapter, Mismatch, NotApplied, Pending
from .authorization import Allow, Ask, Authorizer, Deny, allow
from .commands import Effects
from .views import Effect, Fence

if TYPE_CHECKING:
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

__getattr__ = on_first_use(
    __name__,
    {
        "adapters": "Batch BatchItem BatchReceipt Command CommandReceipt FileReceipt FileText FileWrite "
        "Http HttpReceipt HttpRequest from_functions"
    },
)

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
