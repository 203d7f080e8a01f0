"""Note when a task comes to rest, and have someone told of it in the same commit."""

from ...engine.artifacts import Artifact, canonical
from ...engine.runs.definitions import newest_definition
from ...engine.runs.kin import holding_up
from ...engine.runs.starting import begin_run, new_run
from .case import Case
from .viewer import TaskViewer


def has_come_to_rest(case: Case) -> bool:
    """True once for each wait, even where one follows another within a commit."""
    row, dossier, stage = case.row, case.dossier, case.dossier.current
    waiter = holding_up(case.tx, case.tx.run(row.behind)) if row.behind and row.reason else None
    halt, bound_at = dossier.halt and dossier.halt.problem.text(), stage and stage.bound_at
    why = row.closed, row.reason, waiter and (waiter.number, waiter.errand), halt, bound_at
    was, dossier.rests_for = dossier.rests_for, Artifact.of(canonical(why)).ref[:16] if row.at_rest else ""
    dossier.rests += (is_news := dossier.rests_for not in ("", was))
    return is_news


def tell(case: Case) -> None:
    """It needs no code, so a command from any process tells too."""
    tx, dossier = case.tx, case.dossier
    if notify := dossier.notify:
        state = TaskViewer(tx, case.held, case.row, dossier).state()
        digest = tx.rows(newest_definition, notify.workflow)[0][0]
        input = tx.store(Artifact.of(canonical(state.model_dump(mode="json"))))
        begin_run(tx, case.held, new_run(tx, notify.workflow, digest, input, key=state.rest, lane=notify.lane))
