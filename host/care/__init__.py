"""Look after a ledger. Each function blocks, opens its own connections, and needs no host and no workflow's code."""

from .backups import Backup, backup
from .diagnosis import Diagnosis, doctor
from .findings import Finding
from .migrating import Migration, migrate
from .pruning import Pruning, prune
from .restoring import Transfer, copy, end_caution, restore

__all__ = [
    "Backup",
    "Diagnosis",
    "Finding",
    "Migration",
    "Pruning",
    "Transfer",
    "backup",
    "copy",
    "doctor",
    "end_caution",
    "migrate",
    "prune",
    "restore",
]
