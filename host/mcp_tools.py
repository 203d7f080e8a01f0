"""The board's tools, as the MCP server offers them."""

from ..owner.tools import TOOLS, call_tool, description_of, schema_of

__all__ = ["TOOLS", "call_tool", "description_of", "schema_of"]
