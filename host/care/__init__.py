"""Look after a ledger. Each function blocks, opens its own connections, and needs no host and no workflow's code."""

from .backups.backup import Backup, backup
from .backups.restore import Transfer, copy, end_caution, restore
from .diagnosis.doctor import Diagnosis, doctor
from .diagnosis.findings import Finding
from .migrating import Migration, migrate
from .pruning.prune import Pruning, prune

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
