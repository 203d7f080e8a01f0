"""A discussion: members speak in rounds, and then an answer is decided on."""
