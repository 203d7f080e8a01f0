"""The task board: the one record of facts and verdicts."""
