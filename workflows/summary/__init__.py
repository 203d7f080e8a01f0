"""The built-in that summarises a text in its own sentences, with no model."""

from ..declaration import BuiltIn

BUILT_INS = (
    BuiltIn(
        id="evidence-summary",
        purpose="Summarise a text in its own sentences, each located in the source and checked against it.",
        use_when="Every sentence must be traceable to the source, or there is no model.",
        avoid_when="The summary should be in new words, or draw on several texts.",
        make=f"{__name__}.workflow:evidence_summary",
        input=f"{__name__}.workflow:Source",
    ),
)
