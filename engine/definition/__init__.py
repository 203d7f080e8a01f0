"""What a user defines: workflows, their nodes, and the wiring between them."""
