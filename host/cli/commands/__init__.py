"""The subcommands. `COMMANDS`, in the package above, says which file has each."""
