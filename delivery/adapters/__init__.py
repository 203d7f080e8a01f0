"""The stock adapters."""

from typing import TYPE_CHECKING

from ...engine.lazy import on_first_use

if TYPE_CHECKING:
    from .batch import Batch, BatchItem, BatchReceipt
    from .build import Build, BuildOrder, Image
    from .command import Command, CommandReceipt
    from .copies import Copy
    from .deploy import Deploy, Rollout
    from .file_write import FileReceipt, FileText, FileWrite
    from .functions import from_functions
    from .git import Committed, GitCommit, GitPush, NewCommit, Pushed, RefUpdate
    from .github import CommitCheck, GitHub, PullRequest, Review
    from .http import Http, HttpReceipt, HttpRequest
    from .patches import FileEdit, patched
    from .program import Program, Ran
    from .pull_requests import MergePull, NewPull, OpenPull, PullMerge
    from .remote import ObjectId, RefName, Remote
    from .service import Running, Service
    from .workspace import Checkout, Clone, Edit, Edited, Patch, Workspace, clone_folder, empty_clone

__getattr__ = on_first_use(
    __name__,
    {
        "batch": "Batch BatchItem BatchReceipt",
        "build": "Build BuildOrder Image",
        "command": "Command CommandReceipt",
        "copies": "Copy",
        "deploy": "Deploy Rollout",
        "file_write": "FileReceipt FileText FileWrite",
        "functions": "from_functions",
        "git": "Committed GitCommit GitPush NewCommit Pushed RefUpdate",
        "github": "CommitCheck GitHub PullRequest Review",
        "http": "Http HttpReceipt HttpRequest",
        "patches": "FileEdit patched",
        "program": "Program Ran",
        "pull_requests": "MergePull NewPull OpenPull PullMerge",
        "remote": "ObjectId RefName Remote",
        "service": "Running Service",
        "workspace": "Checkout Clone Edit Edited Patch Workspace clone_folder empty_clone",
    },
)

__all__ = [
    "Batch",
    "BatchItem",
    "BatchReceipt",
    "Build",
    "BuildOrder",
    "Checkout",
    "Clone",
    "Command",
    "CommandReceipt",
    "CommitCheck",
    "Committed",
    "Copy",
    "Deploy",
    "Edit",
    "Edited",
    "FileEdit",
    "FileReceipt",
    "FileText",
    "FileWrite",
    "GitCommit",
    "GitHub",
    "GitPush",
    "Http",
    "HttpReceipt",
    "HttpRequest",
    "Image",
    "MergePull",
    "NewCommit",
    "NewPull",
    "ObjectId",
    "OpenPull",
    "Patch",
    "Program",
    "PullMerge",
    "PullRequest",
    "Pushed",
    "Ran",
    "RefName",
    "RefUpdate",
    "Remote",
    "Review",
    "Rollout",
    "Running",
    "Service",
    "Workspace",
    "clone_folder",
    "empty_clone",
    "from_functions",
    "patched",
]
