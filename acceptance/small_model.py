"""Have a real model call a tool and submit. It shows that the wire works, and says nothing of the model's quality."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from pydantic import BaseModel

from remit.engine import Agent, Workflow
from remit.host import BlockingHost
from remit.host.text.agents import conversation_lines, usage_line


class Price(BaseModel):
    cents: int


def price_of_teapot() -> str:
    """Look up what the teapot costs."""
    return "The teapot costs 1250 cents."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a name such as ollama:qwen3, or the base URL of an OpenAI-compatible server")
    parser.add_argument("--served-as", default="default", help="with a URL, that server's name for the model")
    options = parser.parse_args()
    model = options.model
    if model.startswith(("http://", "https://")):
        # So that a key which is meant for OpenAI does not go to this server.
        os.environ.update(OPENAI_BASE_URL=model, OPENAI_API_KEY="none")
        model = f"openai-chat:{options.served_as}"

    instructions = "Call `price_of_teapot`, then submit the price."
    clerk = Agent(instructions, Price, [price_of_teapot], ground=[price_of_teapot], max_steps=8, timeout=240)
    workflow = Workflow("price", input=str)
    workflow.agent(clerk, id="ask")(lambda requirement: requirement)
    with (
        tempfile.TemporaryDirectory() as folder,
        BlockingHost(Path(folder, "ledger.db"), create=True, model=model) as host,
    ):
        run = host.start(workflow, "What does the teapot cost?")
        state = run.settled()
        print(*conversation_lines(run.conversation()), *usage_line(state.nodes[0]), sep="\n")
    print(f"{state.error.code}: {state.error.message}" if state.error else f"Result: {state.result}")
    # Only a second reply shows that the server takes a conversation back.
    if not state.usage or state.usage.steps < 2 or state.reason == "recovery":
        sys.exit("The wire was not shown to work.")
    print("The wire works." if state.usage.calls else "The wire works for prose. The model made no tool call that ran.")


if __name__ == "__main__":
    main()
