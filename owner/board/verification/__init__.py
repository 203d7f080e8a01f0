"""Run a task's fixed command, and keep a receipt that a verdict can rely on."""
