"""Write today's tables into the first migration. Once a release has that format, add a step instead."""

import subprocess
import sys
from pathlib import Path

import sqlalchemy as sa
from alembic.autogenerate import render_python_code
from alembic.operations import ops

from remit.engine.ledger import schema
from remit.host.care.tables import TABLES

FILE = Path(__file__).parents[2] / "host" / "care" / "migrations" / "format_1.py"
HEAD = '''"""The tables of format 1, as `tests/operations/freeze.py` wrote them down."""

# ruff: noqa: E501

import sqlalchemy as sa
from alembic.operations import Operations


def upgrade(op: Operations) -> None:
'''


def operations():
    for table in TABLES:
        yield ops.CreateTableOp.from_table(table)
        for index in sorted(table.indexes, key=lambda index: index.name):
            for dialect in ("postgresql", "sqlite") if index.info["where"] else ():
                index.dialect_options[dialect]["where"] = sa.text(index.info["where"])
            yield ops.CreateIndexOp.from_index(index)


if __name__ == "__main__":
    assert schema.FORMAT == 1, __doc__
    lines = render_python_code(ops.UpgradeOps(list(operations()))).splitlines()
    FILE.write_text(HEAD + "".join(f"{line}\n" for line in lines if "# ###" not in line))
    subprocess.run([sys.executable, "-m", "ruff", "format", "-q", FILE], check=True)
