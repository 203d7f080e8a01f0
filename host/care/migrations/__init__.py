"""The steps from each format to the next. A ledger's format is the number of steps that it has had.

A step imports nothing of remit, so that it stays as it was written. It cannot read the ledger: it moves data in SQL,
and gives `batch_alter_table` the old table as `copy_from`.
"""

from collections.abc import Callable

from alembic.operations import Operations

from . import format_1

STEPS: list[Callable[[Operations], None]] = [format_1.upgrade]
