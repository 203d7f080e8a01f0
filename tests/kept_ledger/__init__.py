"""A ledger that every later release must open and finish, with the code that it was made with."""
