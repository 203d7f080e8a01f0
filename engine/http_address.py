"""Keep a request's URL under the base URL."""

import re
import unicodedata
from urllib.parse import unquote, urlsplit

from .errors import bad_definition

_PATH_CHARS_MAX = 8000
_NEVER_IN_A_URL = re.compile(r"[\x00-\x1f\x7f\\#]")


def checked_base(url: object) -> str:
    # No message shows the URL, which may hold a secret.
    malformed = bad_definition("The base URL is malformed.", "Give one like `https://api.example.com/v1`.")
    if not isinstance(url, str) or " " in url or _NEVER_IN_A_URL.search(url):
        raise malformed
    try:
        parts = urlsplit(url)
        # A name that cannot be encoded would fail in mid-send, where it would leave the outcome in doubt.
        fit = parts.scheme in ("http", "https") and (parts.hostname or "").encode("idna") and parts.port != 0
    except ValueError:
        fit = parts = None
    if not fit or not parts or find_escape(parts.path):
        raise malformed
    if "@" in parts.netloc or "?" in url:
        raise bad_definition(
            "The base URL has credentials or a query, and it is not kept secret.",
            "Give credentials in `auth` or `headers`, and a query in the request's path.",
        )
    return url


def find_escape(path: str) -> str | None:
    """Why the path, with its query, might not stay under a base. None if it does."""
    if len(path) > _PATH_CHARS_MAX:
        return f"is longer than {_PATH_CHARS_MAX:,} characters"
    if _NEVER_IN_A_URL.search(path):
        return "has a control character, `\\` or `#` in it"
    route = path.partition("?")[0]
    if route.startswith("//") or "://" in route:
        return "names a host"
    # Some servers drop what follows `;` in a segment.
    if any(re.split("[;?#\0]", segment)[0].strip() in (".", "..") for segment in segments(route)):
        return "has a `.` or `..` segment"
    return None


def segments(route: str) -> list[str]:
    """As a server might read them: each proxy on the way may decode the route once more."""
    while (decoded := unicodedata.normalize("NFKC", unquote(route))) != route:
        route = decoded
    return re.split(r"[/\\]", route)


def joined(base: str, path: str) -> str:
    return base + path if path[:1] in ("", "?") else f"{base.rstrip('/')}/{path.removeprefix('/')}"
