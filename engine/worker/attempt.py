"""One attempt at one node: give its function what it reads, and turn what it does into an outcome."""

import asyncio
import contextlib
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

from ..artifacts import Artifact, CorruptArtifact, as_text
from ..codec import Codec
from ..definition.plan import REQUIREMENT, RESULT
from ..definition.wiring import CONTEXT, Wired
from ..errors import Done, Failure, RemitError, Transient
from ..ledger.records import RunRow
from ..ledger.transaction import Transaction
from ..limits import EVIDENCE_MAX
from ..outcomes import Failed, Interrupted, Outcome, Output, Problem, Skipped, Stopped, Wait
from ..processes import ProcessTree
from ..readback import Unfit
from ..redaction import storable, summary, trace
from ..runs.caller_input import JsonText, checked
from ..runs.children.fanout import fanout_of
from ..runs.deferred import Deferred
from ..runs.draft import Draft
from ..runs.inputs import inputs, last_output
from ..runs.leftovers import add_process, remove_process
from ..runs.transitions import outcome_of_error, stop_cause
from ..supervisor import ProcessResult
from .activity import Activity
from .context import Context
from .evidence import failure_problem
from .execution import wait
from .site import Site

T = TypeVar("T")

TIMEOUT = "timeout"

_CANCELLED = Interrupted("its task was cancelled from outside")
_identity = attrgetter("worker", "generation", "node", "attempts")


class Concluded(BaseException):
    """Ends the attempt with an outcome that the engine has decided."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class Attempt(Activity):
    def __init__(
        self, site: Site, draft: Draft, bodies: Mapping[str, bytes], on_drained: Callable[["Attempt"], None]
    ) -> None:
        """`bodies` are artifacts that are at hand. The controller loads the others before the launch."""
        super().__init__(site, run := draft.run)
        self.last_seen = run
        self.retries = run.retries
        self.steps = draft.steps
        self.workflow = site.store.definitions.workflows[run.digest]
        self.node = self.workflow.planned(run.node or "")
        self.plan = draft.plan.node(self.node.id)
        self.refs = inputs(run, draft.plan, draft.steps, self.plan)
        self._input_is_unchecked = run.given == run.input and not run.ending
        if self._input_is_unchecked:
            self.refs[REQUIREMENT] = run.input
        self.bodies = {ref: bodies[ref] for ref in (*self.refs.values(), run.input) if ref and ref in bodies}
        self.outbox = [] if self.plan.kind == "code" else None
        self.unchecked: dict[str, bytes] = {}
        self.deadline: float | None = None
        self.halted_at = 0.0
        self._outcome: Outcome | Deferred = _CANCELLED
        self._overdue: Deferred | None = None
        self._left_behind = False
        self._on_drained = [on_drained]  # Whichever thread pops it makes the one report.

    def launch(self) -> None:
        if self.node.timeout is not None:
            self.deadline = self.site.now() + self.node.timeout
        self.execution.start(self._main, synchronous=self.node.synchronous)

    def halt(self, cause: str) -> None:
        """Stop what can be stopped. Whatever the attempt still returns is dropped."""
        if not self.halted:
            self.halted, self.halted_at = cause, self.site.now()
            self.execution.cancel()

    def protect(self) -> None:
        """From here on the attempt is never cancelled, and its node's timeout no longer applies."""
        self.execution.protected = True
        self.deadline = None

    def limit(self, seconds: float, overdue: Deferred) -> None:
        """If a protected attempt takes longer, conclude it with `overdue`. What it returns later is still applied."""
        self._overdue, self.deadline = overdue, self.site.now() + seconds

    def time_out(self) -> None:
        if self._overdue:
            with contextlib.suppress(IndexError):
                report = self._on_drained.pop()
                self._left_behind, self.deadline = True, None
                report(self)
        elif not self.execution.protected:
            self.halt(TIMEOUT)

    def outcome(self) -> Outcome | Deferred:
        if self._left_behind and self._overdue:
            return self._overdue
        if isinstance(self._outcome, Deferred):
            return self._outcome
        if self.outbox and isinstance(self._outcome, Output):
            return self.deciding(partial(self._with_mail, self._outcome))
        return self.stopped(self.run) or self._outcome

    def forget_outcome(self) -> None:
        """Once that is on disk. Its closures would keep the attempt's values alive until a garbage collection."""
        if not self._left_behind:
            self._outcome, self._overdue = _CANCELLED, None

    def _with_mail(self, output: Output, tx: Transaction, draft: Draft) -> Outcome:
        from ..runs.agents import mail, team

        try:
            if head := team.head_to_act_in(tx, self.site.store, draft.run):
                mail.send(tx, draft, head, self.outbox or ())
        except team.TeamRefusal as refusal:
            return Failed(refusal.problem)
        return output

    def stopped(self, run: RunRow) -> Outcome | None:
        """What takes the place of the attempt's own outcome, if it has been stopped."""
        if self.halted == TIMEOUT:
            message = f"Node `{self.node.id}` took more than its {self.node.timeout:g} seconds."
            return self._retry_or_stop(TimeoutError(), Problem("E_TIMEOUT", message))
        # A function that saw `ctx.stopping` may have returned half of its work.
        cause = self.halted or stop_cause(run, self.plan) or ("asked to stop" if self.saw_stopping else None)
        return Stopped(cause) if cause else None

    def require_wanted(self) -> None:
        """Called before what the node's function returned is put to use."""
        if self.halted or self.saw_stopping:
            raise Concluded(Stopped("asked to stop"))

    def progress_text(self) -> str | None:
        return self.progress and as_text({"done": self.progress[0], "total": self.progress[1]})

    @property
    def is_alone(self) -> bool:
        """Whether its own thread may as well commit for it: no other attempt could share that commit."""
        return len(self.site.active) == 1 and self.execution.is_stepped_here

    def holds(self, run: RunRow) -> bool:
        """Whether this is still the attempt that the ledger knows."""
        return _identity(run) == _identity(self.run)

    def commit(self, change: Callable[[Draft, Transaction], T]) -> Future[T]:
        """Write in the middle of the attempt. It outlasts storage faults, and raises `LeaseLost` if it is too late."""
        writer = self.site.ledger.writer
        unknown = writer.unknown_commits

        def apply(tx: Transaction) -> T:
            # A change that may have landed is not made twice: the next attempt starts from what the ledger has.
            if not self.holds(run := tx.run(self.run.number)) or writer.unknown_commits != unknown:
                raise LeaseLost
            answer = change(draft := self.site.store.draft(tx, run, self.steps), tx)
            self.site.store.save(tx, draft)
            return answer

        seen = [self.last_seen] if self.holds(self.last_seen) else []
        return writer.submit(apply, patient=True, here=self.is_alone, seen=seen)

    def deciding(self, decide: Callable[[Transaction, Draft], Outcome]) -> Deferred:
        """An outcome that is worked out in the concluding commit, unless the attempt has been stopped or lost."""
        return Deferred(
            lambda tx, draft: (self.stopped(draft.run) or decide(tx, draft)) if self.holds(draft.run) else None
        )

    def add_process(self, tree: ProcessTree) -> None:
        self.commit(lambda draft, _: add_process(draft, tree)).result()

    def remove_process(self, tree: ProcessTree, result: ProcessResult | None) -> None:
        with contextlib.suppress(LeaseLost):
            self.commit(lambda draft, _: remove_process(draft, tree, result)).result()

    async def call_node(self) -> Any:
        return await self._call(self.node.body)

    def encode(self, codec: Codec[Any], value: object, what: str) -> Artifact:
        try:
            return codec.encode(value)
        except Unfit as unfit:
            raise _invalid("E_INVALID_OUTPUT", f"The {what} of node `{self.node.id}` is refused: {unfit}.") from None

    async def _main(self) -> None:
        # For the application's own structlog lines, if it has finished importing structlog.
        if bind := getattr(sys.modules.get("structlog.contextvars"), "bind_contextvars", None):
            bind(run=self.run.id, node=self.node.id)
        try:
            try:
                if observer := self.site.store.observer:
                    with observer.attempting(self):
                        self._outcome = await self._execute()
                else:
                    self._outcome = await self._execute()
            except BaseException as error:
                self._outcome = self.classify(error)
        except Exception as error:  # A validator of the result or the evidence has thrown.
            self._outcome = self.classify(error)
        if self.deadline is not None and self.site.now() > self.deadline and not self.execution.protected:
            self.halt(TIMEOUT)
        self.over = True

    async def _execute(self) -> Outcome | Deferred:
        if self._input_is_unchecked:
            await self._check_input()
        if self.node.condition and not self._has_begun() and not await self._call(self.node.condition):
            return Skipped()
        return await self.node.executor.execute(self)

    def _has_begun(self) -> bool:
        """Whether the node has something under way, which its `when` can no longer skip."""
        run, step = self.run, self.steps.get(self.node.id)
        return bool(run.effect or fanout_of(run).node == run.node or (step and step.until_ms))

    async def _call(self, wired: Wired) -> Any:
        arguments: dict[str, Any] = {CONTEXT: Context[Any](self)} if wired.wants_context else {}
        for parameter in wired.parameters:
            if ref := self.refs[parameter.name]:
                arguments[parameter.name] = self._read(parameter.name, parameter.codec, ref)
            elif not parameter.has_default:
                arguments[parameter.name] = None
        return await self.execution.call(wired.fn, arguments)

    def _body(self, name: str, ref: str) -> bytes:
        try:
            if ref not in self.bodies:
                self.bodies[ref] = Artifact.read(ref, self.unchecked.get(ref)).body
        except CorruptArtifact as error:
            message = f"Node `{self.node.id}` cannot read `{name}`. {error.message}"
            raise Concluded(Wait("recovery", Problem(error.code, message))) from None
        return self.bodies[ref]

    def _read(self, name: str, codec: Codec[Any], ref: str) -> Any:
        try:
            return codec.decode(self._body(name, ref))
        except Unfit as unfit:
            if self.node.id == RESULT and (step := last_output(self.workflow.plan, self.steps)):
                message = f"The output of node `{step.node}` is not a result of `{self.run.workflow}`: {unfit}."
                raise _invalid("E_INVALID_OUTPUT", message) from None
            raise _invalid("E_INVALID_INPUT", f"Node `{self.node.id}` cannot read `{name}`: {unfit}.") from None

    async def _check_input(self) -> None:
        """An input that was replaced without the code at hand has met only its schema. Validate it for all nodes."""
        raw, codec = self.run.input, self.workflow.input
        body = self._body(REQUIREMENT, raw)
        try:
            valid = checked("The run's input", codec, JsonText(body))
        except RemitError as error:
            raise Concluded(Wait("recovery", Problem("E_INVALID_REQUIREMENT", storable(error.message)))) from None

        def store(draft: Draft, _: Transaction) -> None:
            draft.run.input, draft.run.given = draft.store(valid), None if valid.ref == raw else raw

        await wait(self.commit(store))
        self.bodies[valid.ref] = valid.body
        self.refs = inputs(replace(self.run, input=valid.ref), self.workflow.plan, self.steps, self.plan)

    def classify(self, error: BaseException) -> Outcome:
        match error:
            case BaseExceptionGroup() if (meaning := _meaning_of(error)) is not error:  # pyright: ignore
                return self.classify(meaning)
            case Concluded():
                return error.outcome
            case LeaseLost():
                return Stopped("lost lease")
            case Done():
                try:
                    return Output(self.encode(self.workflow.output, error.result, "`Done` result"), final=True)
                except Concluded as refusal:
                    return refusal.outcome
            case Failure():
                return Failed(*failure_problem(error, EVIDENCE_MAX - len(self.evidence)))
            case asyncio.CancelledError() if self.execution.cancelled_from_outside():
                return _CANCELLED
            case _:
                return self.after_exception(error)

    def after_exception(self, error: BaseException) -> Outcome:
        code = "E_TRANSIENT" if self.node.retry.covers(error) else "E_EXCEPTION"
        message = storable(str(error.message)) if isinstance(error, Transient) else summary(error)
        return self._retry_or_stop(error, Problem(code, message, traceback=trace(error)))

    def _retry_or_stop(self, error: BaseException, problem: Problem) -> Outcome:
        retry = self.node.retry
        if retry.covers(error) and self.retries < retry.attempts:
            return Wait("retry", problem, retry.delay_ms(self.retries, error))
        return self.stop_at(problem)

    def stop_at(self, problem: Problem) -> Outcome:
        return outcome_of_error(self.run, self.plan, problem)

    def _drained(self) -> None:
        super()._drained()
        try:
            self._on_drained.pop()(self)
        except IndexError:
            if isinstance(late := self._outcome, Deferred):
                with contextlib.suppress(RemitError):  # The host has closed, and a lookup must find what it did.
                    apply = partial(late.apply, self.site.store, self.run.number)
                    self.site.ledger.writer.submit(apply, [self.run.number], patient=True)


class LeaseLost(RemitError):
    def __init__(self) -> None:
        super().__init__("E_STATUS", "The run has been taken from this attempt.", "Whatever it returns is dropped.")


def _invalid(code: str, message: str) -> Concluded:
    return Concluded(Failed(Problem(code, storable(message))))


def _meaning_of(group: BaseExceptionGroup[BaseException]) -> BaseException:
    """The first error of a group, as a TaskGroup raises, whose errors are all of one type; otherwise the group."""
    errors = [_meaning_of(each) if isinstance(each, BaseExceptionGroup) else each for each in group.exceptions]  # pyright: ignore
    return errors[0] if len({type(each) for each in errors}) == 1 else group
