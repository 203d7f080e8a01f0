"""A change to one run, worked out in memory. Transitions edit a draft and touch nothing else."""

from collections.abc import Callable, Iterable, Mapping

from ..artifacts import Artifact, as_text
from ..definition.plan import Plan
from ..ledger.records import EventRow, RunRow, Step
from ..outcomes import Problem, Reason
from .children.fanout import Order, drop_items


class Draft:
    def __init__(
        self,
        run: RunRow,
        steps: Mapping[str, Step],
        plans: Callable[[str], Plan],
        has_members: Callable[[int], bool],
        now_ms: int,
    ) -> None:
        self.before = run
        self.run = run.copy()
        self.steps = dict(steps)
        self.plans = plans
        self.plan = plans(run.digest)
        self.has_members = has_members
        self.now_ms = now_ms
        self.new_steps: list[Step] = []
        self.events: list[EventRow] = []
        self.artifacts: list[Artifact] = []
        self.cut_short_by = "a command"
        self.dropped_effects: list[str] = []
        self.orders: list[Order] = []
        self.tended = False
        """Whether it is already in step with its children."""

    def coming_plan(self) -> Plan:
        return self.plans(self.run.next_digest or self.run.digest)

    def heads_a_team(self, plan: Plan) -> bool:
        return plan.team or (not self.run.parent and self.has_members(self.run.number))

    def store(self, artifact: Artifact) -> str:
        self.artifacts.append(artifact)
        return artifact.ref

    def emit(self, kind: str, /, **data: object) -> None:
        """An event about the run."""
        self._emit(kind, None, None, data)

    def emit_node(self, kind: str, node: str | None = None, /, **data: object) -> None:
        """An event about the current attempt, or about another node."""
        self._emit(kind, node or self.run.node, None if node else self.run.attempts, data)

    def record(self, step: Step) -> None:
        self.steps[step.node] = step
        self.new_steps.append(step)

    def blank_step(self, node: str) -> Step:
        return Step(self.run.number, self.run.generation, node, "pending")

    def wait(
        self, reason: Reason, problem: Problem | None, delay_ms: int | None = None, for_person: bool = False
    ) -> None:
        run = self.run
        news = (run.reason, run.problem) != (reason, text := problem and problem.text())
        run.status, run.reason, run.problem = "waiting", reason, text
        run.due_ms = None if delay_ms is None else self.now_ms + delay_ms
        run.for_person = for_person or reason in ("recovery", "version", "machine")
        if news:
            why = {"code": problem.code, "message": problem.message} if problem else {}
            self.emit("run.waiting", reason=reason, **why, due_ms=run.due_ms)

    def stop_waiting(self) -> None:
        self.run.reason = self.run.due_ms = self.run.problem = None
        self.run.for_person = False
        self.run.limit_name = self.run.worker and self.run.limit_name

    def new_generation(self, cause: str, carried: Iterable[Step] = ()) -> None:
        """Earlier generations' steps stay in the ledger."""
        self.run.generation += 1
        self.steps = {}
        drop_items(self.run)
        for step in carried:
            self.record(step._replace(generation=self.run.generation))
        self.emit("run.generation", cause=cause, input=self.run.input)

    def _emit(self, kind: str, node: str | None, attempt: int | None, data: Mapping[str, object]) -> None:
        text = as_text({name: value for name, value in data.items() if value is not None}) if data else None
        self.events.append(EventRow(self.run.number, self.now_ms, kind, self.run.generation, node, attempt, text))
