"""Check a value that a caller gives, such as a run's input."""

import contextlib
from typing import Any, cast

from ..artifacts import Artifact, canonical, parse
from ..codec import Codec, codec_of
from ..definition.annotations import describe
from ..errors import bad_input
from ..readback import Unfit, path_text
from ..redaction import summary


class JsonText(bytes):
    """A value as JSON, to be read by pydantic's rules for JSON and not those for Python objects."""

    @classmethod
    def of(cls, data: object) -> "JsonText":
        """From JSON data that has been parsed, in which a string may be a date and a list a tuple."""
        return cls(canonical(data))


def checked(what: str, codec: Codec[Any], value: object, kind: str | None = None) -> Artifact:
    try:
        return codec.encode(codec.decode(value) if isinstance(value, JsonText) else value)
    except Exception as error:
        why = error if isinstance(error, Unfit) else f"a validator raised {summary(error)}"
        wanted = "JSON data" if codec.annotation is Any else f"a valid {kind or describe(codec.annotation)}"
        raise bad_input(f"{what} is refused: {why}.", f"Give {wanted}.") from None


def as_given(codec: Codec[Any], value: object, stored: Artifact) -> str | None:
    """The reference of JSON as its caller wrote it, if that differs: a default such as a new UUID differs each time."""
    ref = stored.ref
    if isinstance(value, JsonText):
        ref = Artifact.of(canonical(parse(value))).ref
    elif isinstance(value, dict) and not codec.plain:
        with contextlib.suppress(Unfit):
            ref = codec_of(Any).encode(cast("object", value)).ref
    return None if ref == stored.ref else ref


def checked_by_schema(what: str, schema: dict[str, Any], value: object) -> Artifact:
    """Where the code is not at hand, the ledger's copy of the type's schema is the judge."""
    from jsonschema import Draft202012Validator
    from referencing import Registry

    artifact = checked(what, codec_of(Any), value)
    # An empty registry, because by default a `$ref` to a URL is fetched.
    validator: Any = Draft202012Validator(schema, registry=Registry())
    for error in validator.iter_errors(parse(artifact.body)):
        where = f"field `{path_text(tuple(error.absolute_path))}`: " if error.absolute_path else ""
        fields = ", ".join(schema.get("properties", ()))
        hint = f"Its fields are {fields}." if fields else "Give a value of the declared type."
        raise bad_input(f"{what} is refused: {where}{error.message:.200}.", hint)
    return artifact
