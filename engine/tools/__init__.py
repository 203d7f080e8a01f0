"""Stock tools for agents. Each only reads, is confined to what it was given, and is bounded."""

from typing import TYPE_CHECKING

from ..lazy import on_first_use

if TYPE_CHECKING:
    from .files import file_tools
    from .git import git_tools
    from .http import Resource, http_tools
    from .mcp import mcp_tools
    from .sql import Query, sql_tools

__getattr__ = on_first_use(
    __name__,
    {
        "files": "file_tools",
        "git": "git_tools",
        "http": "Resource http_tools",
        "mcp": "mcp_tools",
        "sql": "Query sql_tools",
    },
)

__all__ = ["Query", "Resource", "file_tools", "git_tools", "http_tools", "mcp_tools", "sql_tools"]
