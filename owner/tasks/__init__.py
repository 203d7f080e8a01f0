"""Owned tasks: stages that contracts judge, an owner that proposes, and the dispatcher that admits."""
