"""Check an input that a caller gives for a run."""

from typing import Any

from ..artifacts import Artifact, parse
from ..codec import codec_of
from ..definition.annotations import describe
from ..definition.plan import Plan
from ..definition.workflow import Workflow
from ..errors import bad_input
from ..readback import Unfit, path_text


class JsonText(bytes):
    """An input as JSON, to be read by pydantic's rules for JSON and not those for Python objects."""


def input_for(workflow: Workflow, value: object) -> Artifact:
    codec = workflow.input
    try:
        return codec.encode(codec.decode(value) if isinstance(value, JsonText) else value)
    except Unfit as unfit:
        wanted = "JSON data" if codec.annotation is Any else f"a valid {describe(codec.annotation)}"
        raise bad_input(f"The input of `{workflow.id}` is refused: {unfit}.", f"Give {wanted}.") from None


def input_by_schema(plan: Plan, value: object) -> Artifact:
    """Where the workflow's code is not at hand, the ledger's copy of its input schema is the judge."""
    from jsonschema import Draft202012Validator
    from referencing import Registry

    hint = "`remit workflows TARGET --json` shows the input's schema."
    try:
        artifact = codec_of(Any).encode(parse(value) if isinstance(value, JsonText) else value)
    except Unfit as unfit:
        raise bad_input(f"The input of `{plan.workflow}` is refused: {unfit}.", hint) from None
    # An empty registry, because by default a `$ref` to a URL is fetched.
    validator: Any = Draft202012Validator(plan.input_schema, registry=Registry())
    for error in validator.iter_errors(parse(artifact.body)):
        where = f"field `{path_text(tuple(error.absolute_path))}`: " if error.absolute_path else ""
        raise bad_input(f"The input of `{plan.workflow}` is refused: {where}{error.message:.200}.", hint)
    return artifact
