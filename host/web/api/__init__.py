"""The routes under `/api`: thin views of a host's own calls."""
