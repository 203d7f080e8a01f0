"""An effect node: its function's value is a request, and its output is the adapter's receipt."""

import hashlib
from typing import Any, cast

from ..engine.artifacts import Artifact, CorruptArtifact, canonical
from ..engine.definition.annotations import describe, plainly_differ
from ..engine.errors import bad_definition
from ..engine.ledger.transaction import Transaction
from ..engine.outcomes import Outcome, Problem, Stopped, Wait
from ..engine.redaction import storable, summary, trace
from ..engine.runs.deferred import Deferred
from ..engine.runs.draft import Draft
from ..engine.runs.starting import new_id
from ..engine.runs.transitions import conclude
from ..engine.worker.attempt import Attempt, Concluded
from ..engine.worker.execution import wait
from . import records, senders
from .adapter import Adapter
from .adapter_calls import Finding, Port, Unsent, doubt
from .admission import Proposal, admit
from .authorization import Decision
from .keeper import Keeper
from .schema import EffectRow
from .transitions import Course


class EffectExecutor:
    kind = "effect"
    counts_limit_itself = False

    def __init__(self, adapter: Adapter[Any, Any]) -> None:
        self.port = port = Port(adapter)
        self.synchronous = port.synchronous
        self.local = adapter.local
        # Not its code or settings, so that a broken `reconcile` can be mended while an outcome is unknown.
        self.identity = port.name, port.version, port.request.annotation, port.receipt.annotation

    @property
    def bindings(self) -> list[object]:
        return [self.port.target]

    def output_type(self, node: str, returns: Any) -> Any:
        if plainly_differ(returns, wanted := self.port.request.annotation):
            message = f"{node} returns {describe(returns)}, but `{self.port.name}` takes {describe(wanted)}."
            raise bad_definition(message, "An effect node's function returns the request.")
        return self.port.receipt.annotation

    async def execute(self, attempt: Attempt) -> Outcome | Deferred:
        keeper = cast("Keeper", attempt.site.store.effect_hooks)
        return await _Sending(attempt, keeper, keeper.adapters.in_place_of(self.port)).run()


class _Sending:
    def __init__(self, attempt: Attempt, keeper: Keeper, port: Port) -> None:
        self._attempt = attempt
        self._keeper = keeper
        self._port = port

    async def run(self) -> Outcome | Deferred:
        attempt, proposal = self._attempt, await self._propose()
        attempt.require_wanted()
        attempt.protect()
        attempt.when_drained.append(senders.begin(proposal.effect.id))
        sent = await wait(attempt.commit(lambda draft, tx: self._admit(tx, draft, proposal)))
        if sent is None:  # That commit has concluded the node, so the controller drops this outcome.
            return Stopped("concluded by its own commit")
        with attempt.doing(f"send {self._port.name}", {"remit.effect": sent[0].id}) as facts:
            finding = await self._port.execute(attempt, proposal.request, sent[0].key, again=sent[0].sends > 1)
            facts["remit.finding"] = type(finding).__name__.lower()
        return self._conclusion(*sent, finding)

    async def _propose(self) -> Proposal:
        attempt, port, run = self._attempt, self._port, self._attempt.run
        stored = request = None
        if run.effect or run.node in attempt.steps:
            stored, request = await wait(attempt.commit(self._recall))
        if request is None:
            request = attempt.encode(port.request, await attempt.call_node(), "request")
        effect = self._new_effect(request)
        if stored and (
            differs := [n for n in ("request", "target", "version") if getattr(stored, n) != getattr(effect, n)]
        ):
            message = (
                f"Effect {stored.id} was stored with another {differs[0]}, and an effect never changes. "
                "Nothing was sent. A retry makes a new one, in a new generation."
            )
            raise Concluded(Wait("recovery", Problem("E_EFFECT_CONFLICT", message, afresh=True)))
        effect = stored or effect
        resources = await port.resources(attempt, request)
        decision = await self._authorize(effect, request)
        retries_max, idempotent = attempt.node.retry.attempts, bool(port.adapter.idempotent)
        # To tell someone twice is better than to hold that up, after a restore, for a person whom nobody tells.
        tells_of_an_ask = self._keeper.on_ask.is_own(run.workflow)
        wary = (port.can_look or not (idempotent or effect.repeatable)) and not tells_of_an_ask
        rest_after = port.acting.settle if port.can_send_rest else None
        return Proposal(
            effect, request, not stored, decision, resources, retries_max, senders.here(), idempotent, rest_after, wary
        )

    def _recall(self, draft: Draft, tx: Transaction) -> tuple[EffectRow | None, Artifact | None]:
        """The node's effect in this generation and, if that is still under way, its request."""
        run = draft.run
        if run.effect:
            effect = records.load(tx, run.effect)
            try:
                return effect, tx.artifact(effect.request)
            except CorruptArtifact:
                return effect, None  # The function is asked again, and must give the same.
        same = (
            each
            for each in records.of_run(tx, run.number)
            if (each.generation, each.node) == (run.generation, run.node)
        )
        return next(same, None), None

    def _new_effect(self, request: Artifact) -> EffectRow:
        run, node, port = self._attempt.run, self._attempt.node, self._port
        identity = run.workflow, run.key, None if run.key else run.id, run.generation, node.id
        return EffectRow(
            id=new_id(),
            key=hashlib.sha256(canonical(identity)).hexdigest()[:32],
            run=run.number,
            run_id=run.id,
            task=run.task,
            workflow=run.workflow,
            generation=run.generation,
            node=node.id,
            adapter=port.name,
            version=port.version,
            target=port.target,
            request=request.ref,
            repeatable=bool(port.adapter.repeatable),
            cleanup=run.cleaning or node.on != "success",
            created_ms=run.attempt_started_ms or 0,
        )

    async def _authorize(self, effect: EffectRow, request: Artifact) -> Decision:
        view = records.as_effect(effect, request=self._port.request.decode(request.body))
        try:
            decision = await self._attempt.execution.call(self._keeper.authorize, {}, view)
        except Exception as error:
            problem = Problem("E_AUTHORIZER", f"The authorizer raised {summary(error)}", traceback=trace(error))
        else:
            if isinstance(decision, Decision):
                return decision
            message = f"The authorizer returned {decision!r:.80}, and not Allow(), Ask(...) or Deny(...)."
            problem = Problem("E_AUTHORIZER", storable(message))
        raise Concluded(Wait("recovery", problem))

    def _admit(self, tx: Transaction, draft: Draft, proposal: Proposal) -> tuple[EffectRow, int] | None:
        """The effect and its run's revision, if it is to be sent."""
        attempt = self._attempt
        effect = proposal.effect.copy() if proposal.is_new else records.load(tx, proposal.effect.id)
        tx.store(proposal.request)
        course = Course(tx, attempt.site.store, draft, effect)
        outcome = admit(course, proposal, stopping=attempt.halted is not None or attempt.site.stopping.is_set())
        if outcome is not None:
            conclude(draft, outcome, attempt.evidence)
            if isinstance(outcome, Wait) and outcome.reason == "approval":
                self._keeper.on_ask.start(tx, effect)
            return None
        seconds = self._port.adapter.timeout
        overdue = Deferred(lambda tx, draft: self._overdue(tx, draft, effect, seconds))
        tx.after.append(lambda: attempt.limit(seconds, overdue))
        return effect, draft.run.revision + 1

    def _overdue(self, tx: Transaction, draft: Draft, sent: EffectRow, seconds: float) -> Outcome | None:
        course = self._keeper.course(tx, draft, sent.id)
        if (course.effect.state, course.effect.sends, course.effect.gone_ms) != ("dispatched", sent.sends, None):
            return None
        outcome = course.unknown(doubt(f"`execute` has not returned in {seconds:g} seconds"))
        records.put(tx, course.effect)
        return outcome

    def _conclusion(self, sent: EffectRow, revision: int, finding: Finding) -> Deferred:
        if_unsent = self._attempt.after_exception(finding.error) if isinstance(finding, Unsent) else None

        def decide(tx: Transaction, draft: Draft) -> Outcome | None:
            # Every change to an effect saves its run, so an unchanged run spares a read.
            effect = sent.copy() if draft.run.revision == revision else records.load(tx, sent.id)
            outcome = Course(tx, self._attempt.site.store, draft, effect).after_send(sent.sends, finding, if_unsent)
            records.put(tx, effect)
            return outcome

        return Deferred(decide)
