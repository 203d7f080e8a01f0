"""What the ledger keeps of agents and teams, which is read and commanded without their code or a model's library."""
