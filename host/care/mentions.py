"""Find what may refer to an artifact: any SHA-256 in any text, so that no new column or event can be overlooked."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

import sqlalchemy as sa

_REF = re.compile(rb"[0-9a-f]{64}")


@cache
def texts_of(table: sa.Table) -> tuple[str, ...]:
    return tuple(column.name for column in table.columns if isinstance(column.type, sa.Text | sa.LargeBinary))


def mentioned(rows: Iterable[Sequence[str | bytes | None]]) -> set[str]:
    texts = [text if isinstance(text, bytes) else text.encode() for row in rows for text in row if text and text[63:64]]
    return {ref.decode() for ref in set(_REF.findall(b" ".join(texts)))}
