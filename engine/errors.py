"""What remit raises to its callers, and what a node raises to remit."""

import math
from typing import Any


class RemitError(Exception):
    """A refusal: `code` is stable and meant for programs, and `hint` names the way out."""

    def __init__(self, code: str, message: str, hint: str) -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.code}: {self.message} {self.hint}"


def bad_input(message: str, hint: str) -> RemitError:
    return RemitError("E_INPUT", message, hint)


def bad_definition(message: str, hint: str) -> RemitError:
    return RemitError("E_DEFINITION", message, hint)


def pruned(message: str = "That run or task has ended, and has been pruned.") -> RemitError:
    return RemitError("E_PRUNED", message, "A backup may have its record. To do its work again, use another key.")


class Failure(Exception):
    """Raised by a node to end its run as `failed`. `evidence` is a list of JSON values or models, or one of them."""

    def __init__(self, code: str, message: str = "", evidence: Any = None) -> None:
        super().__init__(code, message)
        self.code = str(code)
        self.message = str(message)
        items: Any = evidence if type(evidence) in (list, tuple) else [] if evidence is None else [evidence]
        self.evidence: list[Any] = list(items)

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class Transient(Exception):
    """Raised by a node to be tried again, no sooner than `retry_after` seconds if that is given."""

    def __init__(self, message: str = "", retry_after: float | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.retry_after = None if retry_after is None else float(retry_after)
        if self.retry_after is not None and not math.isfinite(self.retry_after):
            raise ValueError(f"retry_after must be a number of seconds, not {retry_after}")


class Correctable(Exception):
    """Raised by an agent's check or tool to tell the model what to mend. It goes on, within its budget."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = str(message)


class Done(BaseException):
    """Raised by a node to end its run early as `succeeded`. `except Exception` does not swallow it."""

    def __init__(self, result: Any = None) -> None:
        super().__init__()
        self.result = result
