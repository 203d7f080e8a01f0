"""A tool: a typed function that a model may call, and that only reads."""

import contextlib
import inspect
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Annotated, Any, Generic, ParamSpec, TypeAlias, TypedDict, TypeVar, Unpack, overload

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.fields import FieldInfo

from ..codec import Codec, codec_of
from ..definition.annotations import returned
from ..definition.wiring import CONTEXT, local_names, resolved, storable_codec
from ..errors import bad_definition
from ..worker.context import Context
from .hooks import hook_of, signature_of
from .prompts import tidied

if TYPE_CHECKING:
    from .writing_tools import WritingTool

AnyTool: TypeAlias = "Tool[..., Any] | WritingTool"

P = ParamSpec("P")
T = TypeVar("T")

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")  # What OpenAI, Anthropic and Gemini all accept.


class Toolset(ABC):
    """Tools that are made ready for each attempt, as those of a server are."""

    local = False
    """It reads the files of the machine that runs it."""

    @property
    @abstractmethod
    def names(self) -> Sequence[str]: ...

    @property
    @abstractmethod
    def identity(self) -> object:
        """What it adds to the node's digest. Raises `NameError` while an annotation names a type that is undefined."""

    @property
    @abstractmethod
    def bindings(self) -> Sequence[object]:
        """The live objects and functions that it stands on, which the digest may not tell apart."""

    @abstractmethod
    def open(self, ctx: Context[Any]) -> contextlib.AbstractAsyncContextManager[Sequence["AnyTool"]]: ...


class ToolOptions(TypedDict, total=False):
    name: str
    description: str
    """By default, the function's docstring."""
    authorize: Callable[..., Any] | None
    """Asked before each call. Only `True` or `Allow()` lets it run."""
    verify: Callable[..., Any] | None
    """Given each result before it becomes evidence."""
    parallel: bool
    """Its calls may run beside others that say so too."""


class Tool(Toolset, Generic[P, T]):
    """What `@tool` returns. It can still be called as the function."""

    is_permitted: Callable[[Context[Any]], bool] | None = None
    """Set on a copy that a `ToolChoice` has offered."""

    def __init__(self, fn: Callable[P, T], /, **options: Unpack[ToolOptions]) -> None:
        if unknown := options.keys() - ToolOptions.__annotations__.keys():
            known = ", ".join(ToolOptions.__annotations__)
            raise bad_definition(f"A tool has no option `{min(unknown)}`.", f"Its options are {known}.")
        if not callable(fn) or isinstance(fn, type):
            raise bad_definition(f"A tool needs a function, not {fn!r:.80}.", "Write `@tool` above a `def`.")
        self.__wrapped__ = fn
        self.name = checked_name(options.get("name") or getattr(fn, "__name__", ""))
        self.description = self.__doc__ = tidied("A tool's `description`", options.get("description") or _doc(fn))
        self.parallel = bool(options.get("parallel"))
        self._scope = local_names()
        self._signature = signature_of("A tool", fn)
        self.wants_context = CONTEXT in self._signature.parameters
        offered = ["arguments", CONTEXT, *self._parameters]
        # With no subject: given all the arguments for a misspelt one, `"private" not in path` would allow anything.
        self.authorize = hook_of(f"The `authorize` of tool `{self.name}`", options.get("authorize"), None, offered)
        self.verify = hook_of(f"The `verify` of tool `{self.name}`", options.get("verify"), "result", offered)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.__wrapped__(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"

    @property
    def names(self) -> Sequence[str]:
        return [self.name]

    @property
    def identity(self) -> object:
        types = tuple((name, self._annotation(name)) for name in self._parameters)
        _ = self.schema
        return self.name, self.description, self.__wrapped__, types, self.result.annotation, self.guards

    @property
    def guards(self) -> tuple[object, ...]:
        return tuple(hook and hook.fn for hook in (self.authorize, self.verify))

    @property
    def bindings(self) -> Sequence[object]:
        return [self.__wrapped__, *self.guards]

    def open(self, ctx: Context[Any]) -> contextlib.AbstractAsyncContextManager[Sequence["Tool[..., Any]"]]:
        return contextlib.nullcontext([self])

    @cached_property
    def schema(self) -> dict[str, Any]:
        """The JSON Schema of its arguments."""
        if not (schema := self._arguments.json_schema):
            raise bad_definition(f"The parameters of tool `{self.name}` have no JSON Schema.", "Use plain data types.")
        return {key: value for key, value in schema.items() if key != "title"}

    @cached_property
    def result(self) -> Codec[Any]:
        returns = returned(resolved(self._signature.return_annotation, self.__wrapped__, self._scope))
        return storable_codec(returns, f"The result of tool `{self.name}`")

    def arguments(self, given: bytes) -> dict[str, Any]:
        """The function's arguments, from a model's JSON object. Raises `Unfit`."""
        values = vars(self._arguments.decode(given, by_name=False)).values()
        return dict(zip(self._parameters, values, strict=True))

    @cached_property
    def _parameters(self) -> Mapping[str, inspect.Parameter]:
        bound: dict[str, Any] = getattr(self.__wrapped__, "keywords", {})  # Those of a `functools.partial`.
        found = {name: each for name, each in self._signature.parameters.items() if name not in (CONTEXT, *bound)}
        for each in found.values():
            if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
                message = f"Tool `{self.name}`: the parameter `{each}` cannot be passed by name."
                raise bad_definition(message, "Name each argument that a model may give.")
        return found

    def _annotation(self, name: str) -> Any:
        return resolved(self._parameters[name].annotation, self.__wrapped__, self._scope)

    @cached_property
    def _arguments(self) -> Codec[BaseModel]:
        # Under aliases, since a parameter may be called `schema` or `copy`, as a model's field may not.
        fields: dict[str, Any] = {}
        for number, (name, parameter) in enumerate(self._parameters.items()):
            storable_codec(annotation := self._annotation(name), f"Tool `{self.name}`: the parameter `{name}`")
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[f"p{number}"] = _aliased(annotation, default, name)
        return codec_of(create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields))


@overload
def tool(fn: Callable[P, T], /, **options: Unpack[ToolOptions]) -> Tool[P, T]: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[Callable[P, T]], Tool[P, T]]: ...
def tool(fn: Callable[..., Any] | None = None, /, **options: Unpack[ToolOptions]) -> Any:
    """Make a tool of a function. It must only read: a call that was interrupted is made again."""

    def make(fn: Callable[..., Any]) -> Tool[..., Any]:
        return Tool(fn, **options)

    return make if fn is None else make(fn)


def checked_name(name: object) -> str:
    if isinstance(name, str) and _NAME.fullmatch(name):
        return name
    hint = 'Give `name="..."`: up to 64 ASCII letters, digits, `_` and `-`, not beginning with a digit.'
    raise bad_definition(f"{name!r:.80} cannot be a tool's name.", hint)


def _doc(fn: Callable[..., Any]) -> str:
    # A partial's own docstring is Python's, and differs between its versions.
    own = inspect.getdoc(fn) or ""
    return _doc(fn.func) if isinstance(fn, partial) and fn.__doc__ == partial.__doc__ else own


def _aliased(annotation: Any, default: Any, name: str) -> tuple[Any, Any]:
    if isinstance(default, FieldInfo):
        return Annotated[annotation, default], Field(alias=name)
    return annotation, Field(default, alias=name)
