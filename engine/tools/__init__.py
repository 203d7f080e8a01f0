"""Stock tools for agents. Each only reads, is confined to what it was given, and is bounded."""
