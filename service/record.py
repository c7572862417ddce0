"""What a client once asked for, as it is stored and shown.

A record is never held to today's request schema, so a parameter can be renamed, or a bound tightened, and whatever was
stored still opens.
"""

from typing import Self

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """The fields of a request, as they were when it was made."""

    model_config = ConfigDict(frozen=True, extra="allow", allow_inf_nan=False, use_attribute_docstrings=True)

    @classmethod
    def of(cls, request: BaseModel) -> Self:
        return cls.model_validate(request.model_dump(mode="json"))
