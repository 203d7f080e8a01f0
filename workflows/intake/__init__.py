"""Messages in, notifications out. A host makes these workflows from its channels, so the catalog lists none."""
