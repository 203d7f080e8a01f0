"""The HTTP API and the console, as an ASGI app."""

from ...engine import RemitError
from ..tokens import User

try:
    from .app import create_app
    from .server import serving
except ModuleNotFoundError as error:
    _hint = "Install remit with its `web` extra, or run: pip install fastapi jinja2 uvicorn httptools"
    raise RemitError("E_MISSING_EXTRA", f"The HTTP API and the console need {error.name}.", _hint) from None

__all__ = ["User", "create_app", "serving"]
