"""Read a file of inputs, as JSON Lines or CSV."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar, cast

from ....engine.errors import bad_input
from ....engine.limits import ITEMS_MAX, VALUE_BYTES_MAX
from ...json_text import parse_json
from ..inputs import read_file
from .csv_cells import Columns, Shape

T = TypeVar("T")
Format = Literal["jsonl", "csv"]

_FORMATS: dict[str, Format] = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".csv": "csv", ".tsv": "csv"}
_HEADER_CHARS = 10_000
_QUOTED = re.compile(r'(?<![^,;\t| ])"(?:[^"]|"")*+"')
_JSON_HINT = "Give one JSON value on each line (`jq -c '.[]'` makes that of a list), or add --format csv."


class Row(NamedTuple):
    line: int
    value: Any
    key: object


class Rows:
    """It refuses a file that is wrong as a whole. `row` refuses one row."""

    def __init__(
        self, path: str, format: Format | None, schema: dict[str, Any], key_from: str | None, skipped: Sequence[str]
    ) -> None:
        self.name = "standard input" if path == "-" else path
        self._shape, self._key_from, self._columns = Shape(schema), key_from, None
        text = _decoded(*read_file(path))
        is_table = self._shape.is_object and not text.lstrip().startswith(("{", "["))
        format = format or _FORMATS.get(Path(path).suffix.lower()) or ("csv" if is_table else "jsonl")
        self.records: Sequence[tuple[int, Any]]
        if format == "jsonl":
            if skipped:
                raise bad_input(f"--skip-column is for CSV, and {self.name} is JSON Lines.", "Leave it out.")
            lines = enumerate(io.StringIO(text, newline=None), 1)
            self.records = self._bounded((number, line) for number, line in lines if line.strip())
            if Path(path).suffix.lower() == ".json" and text.lstrip().startswith("["):
                raise bad_input(f"{self.name} begins a JSON list, and not JSON Lines.", _JSON_HINT)
            return
        dialect = _dialect(text)
        records = self._table(text, dialect)
        for line, header in islice(records, 1):
            where = self.place(line)
            self._columns = Columns(where, header, self._shape, dialect["delimiter"], key_from, skipped)
        self.records = self._bounded(records)

    @property
    def is_table(self) -> bool:
        return self._columns is not None

    def place(self, line: int) -> str:
        return f"Line {line} of {self.name}"

    def row(self, line: int, record: Any) -> Row:
        if self._columns:
            return Row(line, *self._columns.read(self.place(line), record))
        value = parse_json(self.place(line), record, _JSON_HINT, lines=False)
        if self._key_from is None or not isinstance(value, dict):
            return Row(line, value, None)
        fields = cast("dict[str, Any]", value)
        key = fields.get(self._key_from)
        if self._shape.forbids_others and self._key_from not in self._shape.fields:
            fields.pop(self._key_from, None)
        return Row(line, fields, key)

    def _table(self, text: str, dialect: dict[str, Any]) -> Iterator[tuple[int, list[str]]]:
        csv.field_size_limit(max(csv.field_size_limit(), VALUE_BYTES_MAX))
        reader, line = csv.reader(io.StringIO(text, newline=""), strict=True, **dialect), 1
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            hint = "Close each quoted cell, and write a quote inside one twice."
            raise bad_input(f"{self.place(line)} is not valid CSV: {error}.", hint) from None

    def _bounded(self, records: Iterable[T]) -> list[T]:
        if len(found := list(islice(records, ITEMS_MAX + 1))) > ITEMS_MAX:
            raise bad_input(f"There are more than {ITEMS_MAX:,} rows in {self.name}.", "Split them into several files.")
        return found


def _decoded(where: str, data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        hint = 'Save it as UTF-8; in a spreadsheet, that is "CSV UTF-8".'
        raise bad_input(f"{where} is not {error.encoding.upper()} text, at line {line}.", hint) from None


def _dialect(text: str) -> dict[str, Any]:
    """From the header alone, since cells may hold any of the delimiters."""
    header = _QUOTED.sub("title", text.lstrip()[:_HEADER_CHARS]).replace("\r", "\n").partition("\n")[0]
    # In a tie, the one that is least likely to be part of a title.
    delimiter = max("\t;,|", key=header.count)
    if delimiter not in header:
        return {"delimiter": ","}
    return {"delimiter": delimiter, "skipinitialspace": header.count(f"{delimiter} ") == header.count(delimiter)}
