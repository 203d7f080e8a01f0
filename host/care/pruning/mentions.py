"""Find what may refer to an artifact: any SHA-256 in any text, so that no new column or event can be overlooked."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

import sqlalchemy as sa

_REF = re.compile(r"[0-9a-f]{64}")


@cache
def texts_of(table: sa.Table) -> tuple[str, ...]:
    return tuple(column.name for column in table.columns if isinstance(column.type, sa.Text | sa.LargeBinary))


def mentioned(rows: Iterable[Sequence[str | bytes | None]]) -> set[str]:
    texts = [text for row in rows for text in row if text and len(text) >= 64]
    joined = " ".join([text if isinstance(text, str) else text.decode("latin-1") for text in texts])
    return set(_REF.findall(joined))
