"""The stock adapters."""

from .batch import Batch, BatchItem, BatchReceipt
from .command import Command, CommandReceipt
from .file_write import FileReceipt, FileText, FileWrite
from .functions import from_functions
from .http import Http, HttpReceipt, HttpRequest

__all__ = [
    "Batch",
    "BatchItem",
    "BatchReceipt",
    "Command",
    "CommandReceipt",
    "FileReceipt",
    "FileText",
    "FileWrite",
    "Http",
    "HttpReceipt",
    "HttpRequest",
    "from_functions",
]
