"""Read JSON that a person or a client has written."""

import json
import re
from collections import Counter
from typing import Any

from ..engine.errors import bad_input
from ..engine.limits import VALUE_LEVELS_MAX
from ..engine.readback import find_unstorable

_SURROGATE = re.compile("[\ud800-\udfff]")


def parse_json(where: str, text: str | bytes, hint: str, *, lines: bool = True) -> Any:
    """A value that can be stored. Without `lines`, the text is one line or cell of what `where` names."""
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
        if not _is_ordinary(value) and (unfit := find_unstorable(value)):
            raise bad_input(f"{where} is refused: {unfit}.", hint)
        return value
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}" if lines else f"character {error.pos + 1}"
        problem = f"{error.msg} at {place}" if error.doc.strip() else "it is empty"
    except UnicodeDecodeError as error:
        problem, hint = f"byte {error.start:,} is not UTF-8", "Save it as UTF-8."
    except RecursionError:
        problem = f"it is nested more than {VALUE_LEVELS_MAX} levels deep"
    except ValueError as error:
        problem = str(error)
    raise bad_input(f"{where} is not valid JSON: {problem}.", hint)


def _is_ordinary(value: Any) -> bool:
    """Whether it can surely be stored. Finding what cannot, with its path, takes ten times as long as parsing."""
    level = [value]
    for _ in range(VALUE_LEVELS_MAX):
        below: list[Any] = []
        for each in level:
            if (kind := each.__class__) is str:
                if not each.isascii() and _SURROGATE.search(each):
                    return False
            elif kind is dict:
                below += each
                below += each.values()
            elif kind is list:
                below += each
            elif each and not abs(each) < 1e300:
                return False
        if not (level := below):
            return True
    return False


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r:.80} occurs twice")
    return found
