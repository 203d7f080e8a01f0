"""Built-in workflows."""

from typing import Any

from ..engine import Workflow
from .summary import Sentence, Source, Summary, evidence_summary

BUILT_INS: tuple[Workflow[Any, Any], ...] = (evidence_summary,)

__all__ = ["BUILT_INS", "Sentence", "Source", "Summary", "evidence_summary"]
