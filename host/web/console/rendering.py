"""Render a page. Every value is escaped, and the characters that would reorder or hide text are spelt out."""

import re
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import urlencode

from fastapi import Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ....engine import RemitError
from ....engine.artifacts import Artifact
from ...text.effects import exact
from ...text.inert import as_json, inert
from ...text.runs import brief, counted, duration, how_far, standing
from ...text.tasks import task_standing
from ..refusals import status_of
from ..site import WHO, Call
from . import layout
from .forms import field_of

NULL_REF = Artifact.of(b"null").ref


def _as_text(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return "\t".join(map(inert, value.replace("\r\n", "\n").split("\t")))
    return "" if value is None else value


def _prose(message: str) -> Markup:
    """A message, in which backticks mark names."""
    parts = re.split(r"`([^`\n]+)`", str(_as_text(message)))
    return Markup().join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts))


def _when(moment: datetime | None) -> Markup:
    """In UTC, which the script turns into the reader's time."""
    if moment is None:
        return Markup('<span class="dim">not recorded</span>')
    return Markup('<time datetime="{}">{} UTC</time>').format(moment.isoformat(), f"{moment:%Y-%m-%d %H:%M:%S}")


def _query(given: dict[str, object], **more: object) -> str:
    return "?" + urlencode({name: value for name, value in (given | more).items() if value is not None})


_templates = Environment(
    loader=PackageLoader(__package__ or ""),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_as_text,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_filters: dict[str, Any] = {
    "brief": brief,
    "counted": counted,
    "duration": duration,
    "exact": exact,
    "field": field_of,
    "how_far": how_far,
    "json": as_json,
    "indented": partial(as_json, indent=2),
    "number": "{:,}".format,
    "prose": _prose,
    "query": _query,
    "standing": standing,
    "task_standing": task_standing,
    "when": _when,
    "breadth": layout.breadth,
    "columns": layout.columns,
    "summary": layout.summary,
}
_templates.filters.update(_filters)  # pyright: ignore[reportUnknownMemberType]


def page(call: Call, template: str, status: int = 200, /, **values: object) -> Response:
    shared = {"base": call.base, "who": call.scope.get(WHO), "own_sign_in": bool(call.site.identify)}
    shared |= {"served": call.host.definitions.newest_held(), "NULL_REF": NULL_REF}
    shared["has_chat"] = bool((intake := call.host.settings.intake) and "console" in intake.access.channels)
    return HTMLResponse(_templates.get_template(f"{template}.html").render(shared | values), status)


def refusal_page(call: Call, error: RemitError) -> Response:
    if (status := status_of(error)) != 401:
        return page(call, "refusal", status, error=error)
    if call.site.sign_in_url:
        return RedirectResponse(call.site.sign_in_url, 303)
    return page(call, "sign_in", status, error=error if call.scope["path"].endswith("/sign-in") else None)
