"""What a `collect` map gives for an item that did not succeed."""

from typing import Any

from pydantic import BaseModel, ConfigDict


class Failed(BaseModel):
    """`input` is the item as JSON data, and `run_id` the child that failed."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    input: Any
    run_id: str
    code: str
    message: str
