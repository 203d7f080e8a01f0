"""The built-ins that take a bug report to a verified release."""

from ..declaration import BuiltIn

TABLES = ("repositories", "documents")

BUILT_INS = (
    BuiltIn(
        id="investigation",
        purpose="Answer a question about a repository from its files and history, and cite the evidence.",
        use_when="The cause of a bug, or the answer to a question, has to be found in the code.",
        avoid_when="The answer needs code to be run, or lies in logs or data that are not in the input.",
        cost="One agent, of up to 48 steps.",
        make=f"{__name__}.investigation:make",
        input=f"{__name__}.investigation:Question",
        needs_model=True,
    ),
    BuiltIn(
        id="document",
        purpose="Save an investigation as a Markdown file, and read it back.",
        use_when="The conclusions are wanted as a file.",
        avoid_when="There is no investigation yet: it finds nothing out itself.",
        make=f"{__name__}.document:make",
        input=f"{__name__}.document:Report",
    ),
    BuiltIn(
        id="engineering",
        purpose="Have an agent patch a separate clone, check and accept the result, and open a pull request.",
        use_when="The code must change, and each criterion has a scenario in remit.toml.",
        avoid_when="The cause is unknown, or no command can show that the change works.",
        cost="One agent, of up to 120 steps over the first try and three repairs.",
        make=f"{__name__}.engineering.workflow:make",
        input=f"{__name__}.engineering.contract:Job",
        needs_model=True,
    ),
    BuiltIn(
        id="uat-merge",
        purpose="Fast-forward a UAT branch to a pull request that has passed its checks and is approved.",
        use_when="A change from `engineering` is to be tried in its environment.",
        avoid_when="The branch has moved since the change was checked: do the engineering again.",
        make=f"{__name__}.merges:make_uat",
        input=f"{__name__}.merges:Candidate",
    ),
    BuiltIn(
        id="uat-deploy",
        purpose="Build a merged commit, deploy it to a UAT environment, and read it back from the running service.",
        use_when="A commit is in the environment's branch.",
        avoid_when="You want to roll back, or want proof that the service behaves well: it proves what is running.",
        make=f"{__name__}.deploys:make_uat",
        input=f"{__name__}.merges:InUat",
    ),
    BuiltIn(
        id="main-merge",
        purpose="Merge a commit from a UAT branch into the main one, through a pull request.",
        use_when="Everything in the UAT branch up to that commit is fit to release.",
        avoid_when="The UAT branch holds other work that is not, or main has changes that it lacks.",
        make=f"{__name__}.merges:make_main",
        input=f"{__name__}.merges:InUat",
    ),
    BuiltIn(
        id="production-release",
        purpose="Tag a merge into main, build it, deploy it to production, and read it back.",
        use_when="A pull request has been merged into main, and is to go live.",
        avoid_when="You want to roll back: it refuses to replace what is newer.",
        make=f"{__name__}.deploys:make_production",
        input=f"{__name__}.deploys:Release",
    ),
)
