"""What `remit doctor` looks for."""
