"""Text with typed placeholders, which its maker fixes and a model fills in."""

import inspect
import keyword
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

from ..agent.prompts import tidied
from ..errors import bad_definition
from .stock import Authorize, StockTool

_HOOKS_OWN = ("ctx", "arguments")


class Template(ABC):
    """Each parameter is a type, or a pair of a type and its default."""

    def __init__(self, text: str, description: str, /, **parameters: Any) -> None:
        kind = type(self).__name__
        if not all(isinstance(each, str) for each in (text, description)) or not description.strip():  # pyright: ignore[reportUnnecessaryIsInstance]
            raise bad_definition(f"A {kind} takes two texts.", "Give what to read, then its description for the model.")
        self.text = text
        self.description = tidied(f"A {kind}'s description", description)
        self.parameters = dict(sorted(parameters.items()))
        if unmatched := self.placeholders() ^ parameters.keys():
            message = f"`{min(unmatched)}` is not both a placeholder and a parameter of the {kind} {text!r:.80}."
            raise bad_definition(message, "Give each placeholder a type by its name, as in `customer=str`.")
        self.signature = inspect.Signature([_parameter(*each) for each in self.parameters.items()])

    @abstractmethod
    def placeholders(self) -> set[str]: ...


T = TypeVar("T", bound=Template)


def tools_of(
    templates: Mapping[str, T],
    kind: type[T],
    read: Callable[[T, dict[str, Any]], Any],
    prefix: str,
    authorize: Authorize,
    bound: Sequence[object],
) -> list[StockTool]:
    def make(name: str, template: T) -> StockTool:
        def call(**arguments: Any) -> Any:
            return read(template, arguments)

        cast("Any", call).__signature__ = template.signature
        fixed = template.text, template.description, tuple(template.parameters.items())
        return StockTool(call, prefix + name, authorize, fixed=fixed, bound=bound, description=template.description)

    if not isinstance(templates, Mapping) or not all(isinstance(each, kind) for each in templates.values()):  # pyright: ignore[reportUnnecessaryIsInstance]
        hint = f'Write `{{"name": {kind.__name__}(text, description, parameter=type)}}`.'
        raise bad_definition(f"Each tool needs a name and a {kind.__name__}.", hint)
    return [make(*each) for each in templates.items()]


def _parameter(name: str, declared: Any) -> inspect.Parameter:
    if name in _HOOKS_OWN or keyword.iskeyword(name) or not name.isidentifier():
        raise bad_definition(f"`{name}` cannot be a parameter's name.", "Give the placeholder another.")
    pair: Any = declared if isinstance(declared, tuple) else (declared, inspect.Parameter.empty)  # pyright: ignore[reportUnknownVariableType]
    if len(pair) != 2 or isinstance(pair[0], str):
        raise bad_definition(f"The parameter `{name}` has no type.", "Give one like `int`, or `(int, 10)`.")
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=pair[0], default=pair[1])
