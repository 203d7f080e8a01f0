"""Pay in a node of LangGraph."""

import payer
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph


def payment(state: dict, config: RunnableConfig) -> dict:
    return state | {"receipt": payer.act(config["configurable"]["thread_id"])}


with SqliteSaver.from_conn_string("langgraph.db") as saver:
    graph = StateGraph(dict).add_node(payment).add_edge(START, "payment").compile(checkpointer=saver)
    given = {"order": "A17"} if payer.PHASE == "start" else None
    state = graph.invoke(given, {"configurable": {"thread_id": "A17"}}, durability="sync")
    print("finishes" if state["receipt"] else "fails")
