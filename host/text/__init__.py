"""Put runs, tasks, effects and the board into words, for the command line and the console."""
