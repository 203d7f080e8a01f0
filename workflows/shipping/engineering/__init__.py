"""From a goal to a pull request: the workflow, its agent, its checks and its contract."""
