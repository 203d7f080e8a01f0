"""The `bulletin-rounds` workflow. Members are polled in a fixed order: nothing on the board wakes one."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from ...engine import Agent, Brief, Context, Failed, Workflow
from ..config import Config
from .inputs import EDITOR, MEMBERS_MAX, ROUNDS_MAX, ModelName, Rounds, Said, Seat, Seats, Shared, Strict, Topic
from .settings import Settings, Tools, from_config
from .turns import TURN_SECONDS, Absence, Cue, Speaker, Turn, given_up, names_of, one_turn, share

_MEMBER = """
    You and others keep a board of entries on the topic in your brief, and take turns at it. Each change that another
    makes reaches you as a letter, whose subject is the entry's key; the latest with a key is the entry. On your turn,
    submit the entries that you add or correct. Submit none when the board needs nothing from you.
"""
_EDITOR = """
    A team has kept a board on the topic in your brief. Each change has reached you as a letter, whose subject is the
    entry's key; only the latest with a key stands. Submit the answer that the board gives.
"""
_MEMBERS = (("drafter", "Add what the answer needs."), ("checker", "Correct what is wrong or unsupported."))


class Bulletin(Strict):
    topic: Topic
    model: ModelName | None = Field(default=None, description="For each member that names none, and the editor.")
    members: Seats | None = Field(default=None, description="By default a drafter and a checker.")
    rounds: Rounds = 3
    context: Shared = ""


class Entry(BaseModel):
    key: str = Field(pattern=r"^\w[\w .-]{0,79}$", description="A short name. An entry replaces one with the same key.")
    text: Said


class Changes(BaseModel):
    entries: Annotated[list[Entry], Field(max_length=16)]


class Pinned(Entry):
    by: str


class Digest(BaseModel):
    answer: str
    board: list[Pinned]
    ended: Literal["quiet", "rounds", "absence"]
    turns: int
    absent: list[Absence]


class Progress(BaseModel):
    topic: str
    present: list[Speaker]
    editor: Speaker
    rounds: int
    round: int = 1
    position: int = 0
    quiet: int = 0
    """How many turns in a row have changed nothing."""
    turns: int = 0
    absent: list[Absence] = []

    @property
    def ended(self) -> Literal["quiet", "rounds", "absence"] | None:
        if self.quiet >= len(self.present):
            return "quiet" if self.present else "absence"
        return "rounds" if self.round > self.rounds else None


def bulletin_rounds(
    tools: Tools = (), settings: Settings | None = None, id: str = "bulletin-rounds"
) -> Workflow[Bulletin, Digest]:
    """`tools` are for the members."""
    defaults = settings or Settings()

    def setup(requirement: Bulletin, ctx: Context[Any]) -> Progress:
        model = defaults.model_for(requirement.model, ctx)
        seats = requirement.members or [Seat(name=name, role=role) for name, role in _MEMBERS]
        present, editor = [Speaker.of(seat, model) for seat in seats], Speaker(name=EDITOR, model=model)
        share(ctx, names_of([*present, editor]), requirement.context)
        return Progress(topic=requirement.topic, present=present, editor=editor, rounds=requirement.rounds)

    turn = one_turn(f"{id}.turn", Agent(_MEMBER, Changes, tools, max_steps=16 if tools else 4, timeout=TURN_SECONDS))
    step = Workflow[Progress, Progress](f"{id}.step", input=Progress, output=Progress)
    step.map(turn, collect=True, title="The next member takes its turn")(changes)
    step.node(pinned, title="Put its entries on the board")
    wf = Workflow[Bulletin, Digest](id, input=Bulletin, output=Digest, team=True)
    wf.node(setup, title="Settle the members and models")
    wf.loop(step, _has_ended, MEMBERS_MAX * ROUNDS_MAX, title="Take turns")(turns)
    wf.agent(Agent[str](_EDITOR, Said, max_steps=4, timeout=TURN_SECONDS), title="Write the answer")(answer)
    wf.node(digest, title="Gather the board")
    return wf


def configured(config: Config) -> Workflow[Bulletin, Digest]:
    return bulletin_rounds(*from_config(config))


def changes(requirement: Progress) -> list[Turn]:
    cue = Cue(topic=requirement.topic, now=f"Round {requirement.round} of {requirement.rounds}: it is your turn.")
    return [Turn(speaker=requirement.present[requirement.position], cue=cue)]


async def pinned(requirement: Progress, changes: list[Failed | Changes], ctx: Context[Any]) -> Progress:
    progress, (result,), board = requirement.model_copy(deep=True), changes, await _board(ctx)
    name, progress.turns = progress.present[progress.position].name, progress.turns + 1
    new: dict[str, str] = {}
    if isinstance(result, Failed):
        progress.absent.append(Absence.of(name, result))
        del progress.present[progress.position]
    else:
        written = {each.key: each.text for each in result.entries}
        new = {key: text for key, text in written.items() if key not in board or board[key].text != text}
        for key, text in new.items():
            ctx.post([*(e for e in names_of(progress.present) if e != name), EDITOR], text, subject=key, sender=name)
        progress.position, progress.quiet = progress.position + 1, 0 if new else progress.quiet + 1
    if progress.position >= len(progress.present):
        progress.position, progress.round = 0, progress.round + 1
    if progress.ended and progress.absent and not (board or new):
        raise given_up("The board is empty", progress.absent)
    return progress


def turns(setup: Progress) -> Progress:
    return setup


def _has_ended(progress: Progress) -> bool:
    return progress.ended is not None


def answer(turns: Progress) -> Brief[Cue]:
    return turns.editor.brief(Cue(topic=turns.topic, now="Give the answer."))


async def digest(turns: Progress, answer: str, ctx: Context[Any]) -> Digest:
    board = list((await _board(ctx)).values())
    return Digest(answer=answer, board=board, ended=turns.ended or "rounds", turns=turns.turns, absent=turns.absent)


async def _board(ctx: Context[Any]) -> dict[str, Pinned]:
    """The editor's mail is the board's history."""
    changes = [each for each in await ctx.team.letters(EDITOR) if each.origin == "member"]
    return {key: Pinned(key=key, text=each.text, by=each.sender) for each in changes if (key := each.subject)}
