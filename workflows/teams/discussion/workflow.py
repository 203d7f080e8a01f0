"""The `team-discussion` workflow: settle its terms, hear the groups if there are any, and conclude."""

from typing import Any

from pydantic import BaseModel

from ....engine import Context, Failed, Workflow
from ....owner import OwnerContract, StageView, Unmet
from ...config import Config
from ..inputs import CHAIR, Seat
from ..settings import Settings, Tools, from_config
from ..turns import Absence, Speaker, given_up, names_of, share
from .deciding import sessions
from .speaking import Floor
from .terms import Allowance, Conclusion, Discussion, Statement, Terms

_MEMBERS = (
    ("advocate", "Find the most promising answer, and make the best case for it."),
    ("skeptic", "Look for what is wrong, assumed or missing in the others' answers."),
    ("pragmatist", "Weigh cost and risk, and say what could be done first."),
)


class Agenda(BaseModel):
    groups: list[Floor]
    top: Floor


class Verified(OwnerContract):
    """A discussion is done unless its answer has failed verification."""

    def validate_completion(self, stage: StageView) -> bool | Unmet:
        conclusion: Conclusion = stage.result
        return Unmet(f"the verifier objects: {conclusion.objections}") if conclusion.verified is False else True


def team_discussion(
    tools: Tools = (), settings: Settings | None = None, id: str = "team-discussion"
) -> Workflow[Discussion, Conclusion]:
    """`tools` are for the members and the verifier."""
    defaults = settings or Settings()

    def agenda(requirement: Discussion, ctx: Context[Any]) -> Agenda:
        settled = _settle(requirement, defaults.discussion, defaults.model_for(requirement.model, ctx))
        everyone = [name for floor in (*settled.groups, settled.top) for name in floor.listeners]
        share(ctx, everyone, requirement.context)
        return settled

    session = sessions(id, tools)
    wf = Workflow[Discussion, Conclusion](id, input=Discussion, output=Conclusion, contract=Verified(), team=True)
    wf.node(agenda, title="Settle the members, models and rounds")
    wf.map(session, collect=True, when=_is_layered, title="The groups discuss")(groups)
    wf.node(reports, when=_is_layered, title="Their chairs report")
    wf.loop(session, _is_decided, 6, title="Discuss and decide")(discussed)
    wf.node(conclusion, title="Gather the transcript")
    return wf


def configured(config: Config) -> Workflow[Discussion, Conclusion]:
    return team_discussion(*from_config(config))


def _settle(given: Discussion, host: Terms, model: str | None) -> Agenda:
    terms = host.model_copy(update={name: v for name in Terms.model_fields if (v := getattr(given, name)) is not None})
    # A model that the input names for all comes before one that the host names for some.
    if given.model and not given.members:
        terms.members = terms.members and [seat.model_copy(update={"model": None}) for seat in terms.members]
    chair_model = given.chair_model or given.model or host.chair_model or model
    seats, budget = (
        terms.members or [Seat(name=name, role=role) for name, role in _MEMBERS],
        terms.budget or Allowance(),
    )
    top = Floor(
        topic=given.topic,
        order=terms.pattern if terms.pattern in ("panel", "star") else "ring",
        present=[Speaker.of(seat, model) for seat in seats],
        chair=Speaker(name=CHAIR, model=chair_model),
        stop=terms.stop or "never",
        finalizer=terms.finalizer or "fuse",
        rounds=terms.rounds or 2,
        reopenings=1 if terms.reopenings is None else terms.reopenings,
        turns_max=budget.turns,
        tokens_max=budget.tokens,
    )
    return _in_layers(top, seats) if terms.pattern == "layered" else Agenda(groups=[], top=top)


def _in_layers(top: Floor, seats: list[Seat]) -> Agenda:
    """Each group is a ring with a share of the budget. The groups' chairs are the members of the ring above."""
    grouped: dict[str, list[Speaker]] = {}
    for position, (seat, speaker) in enumerate(zip(seats, top.present, strict=True)):
        grouped.setdefault(seat.group or f"group{1 + 2 * position // len(seats)}", []).append(speaker)
    floors, voices, left = list[Floor](), len(seats) + len(grouped), top.turns_max
    for name, speakers in grouped.items():
        if left == 0:
            break
        floor = top.model_copy(update={"present": speakers, "finalizer": "fuse"})
        floor.chair = Speaker(name=f"{name}.{CHAIR}", model=top.chair.model)
        floor.spenders = floor.listeners
        if top.turns_max and left:
            floor.turns_max = min(left, max(1, top.turns_max * len(speakers) // voices))
            left -= floor.turns_max
        floor.tokens_max = top.tokens_max and max(1, top.tokens_max * len(speakers) // voices)
        floors.append(floor)
    return Agenda(groups=floors, top=top.model_copy(update={"present": [floor.chair for floor in floors]}))


def _is_layered(agenda: Agenda) -> bool:
    return bool(agenda.groups)


def groups(agenda: Agenda) -> list[Floor]:
    return agenda.groups


def reports(agenda: Agenda, groups: list[Failed | Floor] | None, ctx: Context[Any]) -> Floor:
    top = agenda.top.model_copy(deep=True)
    done = [each for each in groups or () if isinstance(each, Floor)]
    for planned, result in zip(agenda.groups, groups or (), strict=True):
        top.absent += result.absent if isinstance(result, Floor) else [Absence.of(planned.chair.name, result)]
        # What a group that failed has spent is not known, so it is taken to have used its share.
        top.turns += result.turns if isinstance(result, Floor) else planned.turns_max or 0
    if not done:
        raise given_up("No group has reported", top.absent)
    top.present = [each.chair for each in done]
    top.spoke = names_of(top.present)
    for name, decision in ((each.chair.name, each.decision) for each in done if each.decision):
        ctx.post([each for each in top.listeners if each != name], decision.answer, subject="report", sender=name)
    return top


def discussed(agenda: Agenda, reports: Floor | None) -> Floor:
    return reports or agenda.top


def _is_decided(floor: Floor) -> bool:
    return floor.decision is not None


async def conclusion(
    agenda: Agenda, groups: list[Failed | Floor] | None, discussed: Floor, ctx: Context[Any]
) -> Conclusion:
    """The transcript is what each chair was sent by its own circle."""
    assert discussed.decision
    transcript = [
        Statement(member=letter.sender, subject=letter.subject or "", text=letter.text)
        for floor in (*agenda.groups, agenda.top)
        for letter in await ctx.team.letters(floor.chair.name)
        if letter.origin == "member" and (floor is agenda.top or letter.sender in names_of(floor.present))
    ]
    was_cut = any(isinstance(each, Floor) and each.ended == "budget" for each in groups or ())
    ended = "budget" if was_cut and discussed.ended == "rounds" else discussed.ended
    course = {"ended": ended, "rounds": discussed.round, "turns": discussed.turns, "absent": discussed.absent}
    return Conclusion.model_validate({**dict(discussed.decision), **course, "transcript": transcript})
