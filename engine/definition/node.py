"""A node: one function, with the options that say when and how it runs."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Generic, TypedDict, TypeVar, get_args

from ..codec import Codec
from ..digest import digest
from ..errors import bad_definition
from ..limits import checked_id, checked_label, checked_seconds
from .executor import Executor
from .limit import Limit
from .plan import PREVIOUS, REQUIREMENT, NodePlan, On
from .retry import Retry
from .wiring import CONTEXT, Place, Source, Wired, is_async, storable_codec, wire

if TYPE_CHECKING:
    from .workflow import Workflow

T_co = TypeVar("T_co", covariant=True)


class Placing(TypedDict, total=False):
    title: str | None
    when: Callable[..., Any] | None
    optional: bool
    on: On


class Trying(Placing, total=False):
    id: str
    retry: Retry | None
    timeout: float | None
    local: bool


class Options(Trying, total=False):
    limit: Limit | None


class Node(Generic[T_co]):
    """What a workflow's decorators return. It can still be called as the function."""

    # Known once the node is wired.
    body: Wired
    condition: Wired | None
    output: Codec[Any]
    # Known once its workflow is frozen.
    digest: str

    def __init__(self, fn: Callable[..., Any], executor: Executor, options: Options, scope: Mapping[str, Any]) -> None:
        _check(fn, options)
        self.__wrapped__ = fn
        self.__doc__ = fn.__doc__
        self.executor = executor
        self.id = options.get("id") or fn.__name__
        self.title = options.get("title") or self.id
        self.when = options.get("when")
        self.optional = bool(options.get("optional"))
        self.on: On = options.get("on", "success")
        self.retry = options.get("retry") or Retry()
        self.timeout = options.get("timeout")
        self.limit = options.get("limit")
        self.child: Workflow[Any, Any] | None = getattr(executor, "workflow", None)
        self.local = bool(
            options.get("local", getattr(executor, "local", False) or (self.child and self.child.plan.local))
        )
        self.synchronous = executor.synchronous and not is_async(fn) and not is_async(self.when)
        self._scope: Mapping[str, Any] = scope

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<Node {self.id}>"

    def wire(self, input: Any, earlier: Mapping[str, Source]) -> Source:
        what = f"Node `{self.id}`"
        self.body = wire(self.__wrapped__, Place(what, self.on, input, earlier, self._scope))
        # A lambda cannot be annotated, so a condition reads each value as its source's type.
        place = Place(f"The `when` of node `{self.id}`", self.on, input, earlier, self._scope)
        self.condition = self.when and wire(self.when, place, typed_by_source=True)
        self.output = storable_codec(self.executor.output_type(what, self.body.returns), f"{what}: its output")
        self._scope = {}
        # A clean-up node is skipped when an output that it needs is absent.
        may_lack = self.on != "success" and any(
            source.conditional or source.optional or source.on == "failure"
            for parameter in self.body.parameters
            if parameter.needed and (source := earlier.get(parameter.name))
        )
        return Source(self.id, self.output.annotation, self.on, self.optional, self.when is not None or may_lack)

    @property
    def identity(self) -> object:
        code = self.body.identity, self.condition and self.condition.identity
        return self.id, self.on, self.optional, self.executor.kind, self.executor.identity, code

    def freeze(self, rules: str, home: dict[str, Any]) -> NodePlan:
        own_digest, child = digest((self.identity, rules), home), getattr(self.executor, "child", None)
        self.digest = digest((own_digest, child.digest), home) if child else own_digest
        # What a person may have to supply: a receipt, or a signal's payload.
        supplied = self.output if self.executor.kind == "effect" else getattr(self.executor, "payload", None)
        parameters = (*self.body.parameters, *(self.condition.parameters if self.condition else ()))
        return NodePlan(
            id=self.id,
            title=self.title,
            kind=self.executor.kind,
            digest=self.digest,
            on=self.on,
            optional=self.optional,
            reads=tuple(sorted({parameter.name for parameter in parameters})),
            needs=tuple(sorted({parameter.name for parameter in parameters if parameter.needed})),
            output_schema=supplied and supplied.json_schema,
            own_digest=own_digest,
            child=child,
            local=self.local,
        )


def checked_node_id(fn: object, options: Options) -> str:
    name = getattr(fn, "__name__", "<lambda>")
    if "id" not in options and name == "<lambda>":
        raise bad_definition("This node's function has no name.", 'Give the node an id: `id="..."`.')
    id = checked_id("a node's id", options.get("id", name))
    if id in (REQUIREMENT, PREVIOUS, CONTEXT):
        raise bad_definition(f"A node cannot be called `{id}`: that parameter has a meaning.", "Give it another id.")
    return id


def _check(fn: object, options: Mapping[str, Any]) -> None:
    known = list(Options.__annotations__)
    if unknown := options.keys() - known:
        raise bad_definition(f"A node has no option `{min(unknown)}`.", f"Its options are {', '.join(known)}.")
    if not callable(fn):
        raise bad_definition(f"A node needs a function, not {fn!r:.80}.", 'Pass options by name, as in `id="..."`.')
    if options.get("when") is not None and not callable(options["when"]):
        raise bad_definition(f"`when` cannot be {options['when']!r:.80}.", "Give a function, wired like a node.")
    if options.get("on", "success") not in get_args(On):
        raise bad_definition(f"`on` cannot be {options['on']!r:.80}.", 'Give "success", "failure" or "always".')
    if not isinstance(options.get("retry"), Retry | None):
        raise bad_definition(f"`retry` cannot be {options['retry']!r:.80}.", "Give one like `Retry(attempts=3)`.")
    if not isinstance(options.get("limit"), Limit | None):
        raise bad_definition(
            f"`limit` cannot be {options['limit']!r:.80}.", 'Give one like `Limit("api", concurrency=8)`.'
        )
    if options.get("timeout") is not None:
        checked_seconds("`timeout`", options["timeout"], 0.001, "E_DEFINITION")
    if options.get("title"):
        checked_label("a title", options["title"])
