"""Ways for agents to work together, each made of agent, loop and map nodes."""

from typing import TYPE_CHECKING

from ...engine.lazy import on_first_use
from ..declaration import BuiltIn

if TYPE_CHECKING:
    from .advice import advisor
    from .bulletin import bulletin_rounds
    from .discussion.workflow import team_discussion
    from .settings import Settings
    from .task_force import taskforce

__getattr__ = on_first_use(
    __name__,
    {
        "advice": "advisor",
        "bulletin": "bulletin_rounds",
        "discussion.workflow": "team_discussion",
        "task_force": "taskforce",
        "settings": "Settings",
    },
)

__all__ = ["Settings", "advisor", "bulletin_rounds", "taskforce", "team_discussion"]

TABLES = ("teams",)

# None has `needs_model`, since its input may name one. The costs are those of `acceptance/bench/teams.py`.
BUILT_INS = (
    BuiltIn(
        id="team-discussion",
        purpose="Have several agents discuss a topic in rounds, then judge, vote on, fuse or verify their answer.",
        use_when="A decision has several sides, and views that answer each other are worth more than one.",
        avoid_when="The question is of one fact, or cost or time is tight: one agent is far cheaper.",
        cost="About members x rounds + 1 model requests: 7 for 3 members and 2 rounds, 25 for 6 and 4.",
        make=f"{__name__}.discussion.workflow:configured",
        input=f"{__name__}.discussion.terms:Discussion",
    ),
    BuiltIn(
        id="bulletin-rounds",
        purpose="Have agents take turns at a shared board of entries, until a whole round changes nothing.",
        use_when="An answer is built of parts that different specialists add and correct.",
        avoid_when="Members must react at once: they see the board only on their turn.",
        cost="Up to about members x rounds + 1 model requests: 7 for 3 members and 2 rounds, 25 for 6 and 4.",
        make=f"{__name__}.bulletin:configured",
        input=f"{__name__}.bulletin:Bulletin",
    ),
    BuiltIn(
        id="advisor",
        purpose="Have one agent work in stretches, while another watches its progress and mails it advice.",
        use_when="A long piece of work may go astray, or a cheap model should work under a strong one's eye.",
        avoid_when="The work is one step, or it must pass a review: the advisor can stop and veto nothing.",
        cost="Up to about 2 x rounds - 1 model requests, and one for each use of tools: 3 for 2 rounds, 7 for 4.",
        make=f"{__name__}.advice:configured",
        input=f"{__name__}.advice:Assignment",
    ),
    BuiltIn(
        id="taskforce",
        purpose="Have a lead split a goal into board tasks, which workers do side by side and the lead judges.",
        use_when="A goal falls into independent parts, and each needs evidence before it counts.",
        avoid_when="The steps are known beforehand, or must change something: write a workflow, with effects.",
        cost="At least 2 model requests a task and 3 a round: 20 for 3 workers and 2 rounds, 62 for 6 and 4.",
        make=f"{__name__}.task_force:configured",
        input=f"{__name__}.task_force:Goal",
    ),
)
