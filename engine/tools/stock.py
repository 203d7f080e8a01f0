"""A tool whose code is remit's, so that only what its maker fixed counts in a digest."""

from collections.abc import Callable, Sequence
from typing import Any

from ..agent.tool import Tool
from ..errors import RemitError

Authorize = Callable[..., Any] | None


class StockTool(Tool[..., Any]):
    """`fixed` goes into the digest. `bound`, such as a root or a URL, only tells twins apart."""

    def __init__(
        self,
        fn: Callable[..., Any],
        name: str,
        authorize: Authorize,
        *,
        fixed: object,
        bound: Sequence[object],
        description: str = "",
        local: bool = False,
    ) -> None:
        super().__init__(fn, name=name, description=description, authorize=authorize, parallel=True)
        self.local = local
        self._fixed = fixed
        self._bound = bound

    @property
    def identity(self) -> object:
        _ = self.schema  # Refuses a parameter's type when the node is defined.
        return self.name, self._fixed, self.guards

    @property
    def bindings(self) -> Sequence[object]:
        return [*self._bound, *self.guards]


def unusable(message: str, hint: str) -> RemitError:
    """For what neither the model nor waiting can mend."""
    return RemitError("E_TOOL", message, hint)
