"""Bind a stage's input from its task: the requirement, the requester's answers, and the stage that it follows."""

from typing import Any, cast

from pydantic import BaseModel, ValidationError

from ...owner import AskRequester, TaskView
from .repositories import Repositories


def bind(task: TaskView, kind: type[BaseModel], repos: Repositories | None, **fixed: Any) -> Any:
    """Nothing in the requirement or an answer overrides `fixed`. An answer fills only what is missing or wrong."""
    wanted = {"goal": task.requirement} if isinstance(task.requirement, str) else fields(task.requirement)
    given = {
        name: value for name, value in ({"goal": task.title} | wanted | fixed).items() if name in kind.model_fields
    }
    for name in (name for name in kind.model_fields if name not in fixed):
        for answer in (fields(each.value) for each in reversed(task.answers)):
            if name in answer and name in _gaps(given, kind, repos):
                given[name] = answer[name]
    if gaps := _gaps(given, kind, repos):
        needed = "; ".join(f"`{name}` ({what})" for name, what in gaps.items())
        stage = task.current.name if task.current else ""
        return AskRequester(f"Stage `{stage}` needs {needed}. Answer with a JSON object.", tuple(gaps))
    return kind.model_validate(given)


def result_before(task: TaskView, *workflows: str) -> dict[str, Any]:
    """That of the task's latest accepted stage of one of these workflows, or nothing."""
    stages = (each for each in reversed(task.stages) if each.status == "accepted" and each.workflow in workflows)
    return next((fields(stage.result) for stage in stages), dict[str, Any]())


def fields(value: object) -> dict[str, Any]:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_unset=True)
    return cast("dict[str, Any]", value) if isinstance(value, dict) else {}


def _gaps(given: dict[str, Any], kind: type[BaseModel], repos: Repositories | None) -> dict[str, str]:
    gaps: dict[str, str] = {}
    try:
        kind.model_validate(given)
    except ValidationError as error:
        for each in error.errors():
            name = str(each["loc"][0])
            about = kind.model_fields[name].description if each["type"] == "missing" else None
            gaps[name] = (about or each["msg"]).removeprefix("Value error, ").rstrip(".")
    for name, choices in (repos.unknowns(given) if repos else {}).items():
        if name in gaps or given.get(name) is not None:
            gaps[name] = choices
    return gaps
