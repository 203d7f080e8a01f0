"""How a family declares its workflows to the catalog.

A family is a subpackage of `remit.workflows`. Its `__init__` has `BUILT_INS` and, if it reads `remit.toml`, the names
of its `TABLES`. Every lookup imports that module, so it names its code and does not import it.
"""

from dataclasses import dataclass

from ..engine import RemitError


@dataclass(frozen=True, kw_only=True)
class BuiltIn:
    id: str
    purpose: str
    use_when: str
    avoid_when: str
    make: str
    """`package.module:name` of a workflow, or of a function that makes one from a `Config` or raises `Unavailable`."""
    input: str
    """`package.module:name` of the input's type, which is shown even if the workflow cannot be made."""
    cost: str = ""
    needs_model: bool = False
    """Its agents take the host's model."""


class Unavailable(RemitError):
    """A built-in cannot run as things are set up."""

    def __init__(self, message: str, hint: str) -> None:
        super().__init__("WORKFLOW_UNAVAILABLE", message, hint)
        self.args = message, hint
