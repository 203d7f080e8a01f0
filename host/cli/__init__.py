"""The `remit` command. Each subcommand is imported when it is called, so that `--help` is quick."""

import contextlib
import gc
import sys
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, CycloptsError, Group, Parameter, UnusedCliTokensError

COMMANDS = {
    "Execute": {
        "run": ("run", "Drive one run, or one for each row of a file, until it ends or waits for someone."),
        "worker": ("run", "Execute every run of the target's workflows."),
        "serve": ("serve", "The same, with the HTTP API and the console."),
        "token": ("token", "Say who may use the HTTP API and the console."),
        "workers": ("workers", "List the ledger's workers."),
        "maintenance": ("workers", "Bring every worker to rest, prove that they are, and go on."),
    },
    "Read": {
        "runs": ("read", "List runs, newest first."),
        "show": ("read", "Show a run's timeline."),
        "events": ("read", "Print a run's events."),
        "artifact": ("read", "Print a stored value."),
        "schedules": ("schedules", "List schedules, and when they fire."),
    },
    "Command a run": {
        "pause": ("control", "Start no further node."),
        "resume": ("control", "Go on after a pause."),
        "cancel": ("control", "Stop a run and its children, and run their clean-up nodes."),
        "retry": ("control", "Go on from the node that stopped."),
        "change-input": ("control", "Replace the input and start again from the first node."),
        "signal": ("control", "Send a run the signal that it waits for, or will."),
        "fork": ("control", "Start a new run from one of this run's nodes."),
        "answer": ("control", "Answer an agent's question."),
        "post": ("post", "Send a letter to a member of a run's team."),
        "top-up": ("control", "Grant more to an agent that has used up its budget."),
        "unpin": ("control", "Let any machine go on with a run that has used one's files."),
    },
    "Effects": {
        "effects": ("effects", "List effects, or show one."),
        "approve": ("effects", "Let an effect be sent."),
        "deny": ("effects", "Refuse a request for approval."),
        "revoke": ("effects", "Stop an effect that has not been sent."),
        "reconcile": ("effects", "Look an unknown outcome up now."),
        "resolve": ("effects", "Say what became of an unknown outcome."),
        "fence": ("effects", "Stop all sending, or that of some adapters; or lift a fence."),
    },
    "Tasks": {
        "task": ("task", "Open owned tasks, and see them through."),
        "say": ("say", "Ask for something in the target's chat, and print the replies."),
        "board": ("board", "Read the task board, and give verdicts."),
        "mcp": ("mcp", "Serve the task board to one MCP client, over standard input and output."),
    },
    "Deploy": {
        "workflows": ("deploy", "List a target's workflows, or the built-in ones."),
        "check": ("deploy", "Tell which runs and tasks the target's code would strand."),
        "upgrade": ("upgrade", "Move runs and tasks to the target's code, and go on."),
        "init": ("deploy", "Create a ledger."),
    },
    "Care for the ledger": {
        "migrate": ("care", "Bring a ledger to this remit's format."),
        "doctor": ("care", "Look for damage, stuck work and unsafe settings."),
        "backup": ("care", "Write the ledger to a file, while workers go on."),
        "restore": ("care", "Fill a new ledger from a backup."),
        "copy": ("care", "Move the ledger to another database."),
        "prune": ("care", "Remove runs and tasks that ended long ago."),
    },
}


def build_app() -> App:
    app = App(
        name="remit",
        help="Run durable workflows. TARGET is `app.py`, `package.module` or a built-in's id, with `:name` if needed.",
        version=_version,
        default_parameter=Parameter(negative=(), allow_repeating=True),
        print_error=False,
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
        result_action="return_int_as_exit_code_else_zero",
    )
    for rank, (title, commands) in enumerate(COMMANDS.items()):
        group = Group(title, sort_key=rank)
        for order, (name, (module, summary)) in enumerate(commands.items()):
            path = f"{__name__}.commands.{module}:{name.replace('-', '_')}"
            app.command(path, name=name, help=summary, group=group, sort_key=order)
    app["--help"].group = app["--version"].group = Group("Options", sort_key=len(COMMANDS))
    return app


def _version() -> str:
    from importlib.metadata import version

    return version("remit")


def _import_for_good(argv: Sequence[str]) -> None:
    """Keep the garbage collector off the libraries, as they load and at exit. That is a fifth of `remit runs`."""
    gc.disable()
    for module, _ in (commands[argv[0]] for commands in COMMANDS.values() if argv and argv[0] in commands):
        import_module(f"{__name__}.commands.{module}")
    gc.freeze()
    gc.enable()


def main(argv: Sequence[str] | None = None) -> int:
    from .terminal import Terminal

    owns_process, argv = argv is None, sys.argv[1:] if argv is None else argv
    terminal = Terminal.open(as_json="--json" in argv)
    # With --json, what a user's code prints must not land in the one JSON value.
    quiet = contextlib.redirect_stdout(sys.stderr) if terminal.as_json else contextlib.nullcontext()
    try:
        if owns_process:
            _import_for_good(argv)
        with quiet:
            status: int = build_app()(argv)
        sys.stdout.flush()
    except CycloptsError as error:
        command = f"{argv[0]} " if any(argv[0] in commands for commands in COMMANDS.values()) else ""
        strays = error.unused_tokens if isinstance(error, UnusedCliTokensError) else None
        message = f"The argument {strays[0]!r:.80} is one too many." if strays else str(error)
        lead = "An input goes after --input. " * bool(strays and argv[0] in ("run", "change-input"))
        return terminal.refuse("E_INPUT", message, f"{lead}See `remit {command}--help`.")
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return terminal.reader_left()
    except Exception as error:
        return terminal.report(error)
    return status
