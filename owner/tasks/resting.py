"""Note when a task comes to rest, and have someone told of it in the same commit."""

from ...engine.artifacts import Artifact, canonical
from ...engine.runs.definitions import newest_definition
from ...engine.runs.starting import begin_run, new_run
from .case import Case
from .viewer import TaskViewer


def has_come_to_rest(case: Case) -> bool:
    """True once for each wait, even where one follows another within a commit."""
    row, dossier, stage = case.row, case.dossier, case.dossier.current
    why = row.closed, row.reason, row.behind, dossier.halt and dossier.halt.problem.text(), stage and stage.bound_at
    rest, was = Artifact.of(canonical(why)).ref[:16] if row.at_rest else "", dossier.rest
    dossier.rest = rest
    if is_news := rest not in ("", was):
        dossier.rests, dossier.rested_ms = dossier.rests + 1, case.tx.now_ms
    return is_news


def tell(case: Case) -> None:
    """It needs no code, so a command from any process tells too."""
    tx, dossier = case.tx, case.dossier
    if notify := dossier.notify:
        state = TaskViewer(tx, case.held, case.row, dossier).state().model_dump(mode="json")
        digest, key = tx.rows(newest_definition, notify.workflow)[0][0], f"{dossier.seed}:{dossier.rests}"
        input = tx.store(Artifact.of(canonical(state)))
        begin_run(tx, case.held, new_run(tx, notify.workflow, digest, input, key=key, lane=notify.lane))
