"""Built-in workflows, and their catalog."""

from typing import TYPE_CHECKING

from ..engine.lazy import on_first_use

if TYPE_CHECKING:
    from .config import Config, Table
    from .declaration import BuiltIn, Unavailable
    from .listing import CatalogEntry, built_in, built_ins, catalog
    from .summary.workflow import Sentence, Source, Summary, evidence_summary

__getattr__ = on_first_use(
    __name__,
    {
        "config": "Config Table",
        "declaration": "BuiltIn Unavailable",
        "listing": "CatalogEntry built_in built_ins catalog",
        "summary.workflow": "Sentence Source Summary evidence_summary",
    },
)

__all__ = [
    "BuiltIn",
    "CatalogEntry",
    "Config",
    "Sentence",
    "Source",
    "Summary",
    "Table",
    "Unavailable",
    "built_in",
    "built_ins",
    "catalog",
    "evidence_summary",
]
