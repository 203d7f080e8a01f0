"""Assembly, the command line and the test kit."""
