"""A host's defaults for its teams: the `[teams]` table of `remit.toml`."""

from collections.abc import Sequence
from typing import Any

from ...engine import Context
from ..config import Config, Table
from .discussion.terms import Terms
from .inputs import ModelName

Tools = Sequence[Any]


class Settings(Table):
    """A run records what it takes from these in its first node, so they are in no digest."""

    model: ModelName | None = None
    files: str | None = None
    """A folder that members may read."""
    discussion: Terms = Terms()

    def model_for(self, wanted: str | None, ctx: Context[Any]) -> str | None:
        return wanted or self.model or ctx.model


def from_config(config: Config) -> tuple[Tools, Settings]:
    settings = config.table("teams", Settings)
    if settings.files is None:
        return (), settings
    from ...engine.tools import file_tools

    if not (folder := config.folder / settings.files).is_dir():
        raise config.fault(f"`teams.files` names {folder}, which is not a folder.")
    return [file_tools(folder)], settings
