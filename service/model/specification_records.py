"""What a job asked for, as a model remembers it."""

from pydantic import Field

from service.record import Record


class MethodRecord(Record):
    """A job's `ensemble`. The method's parameters sit beside its name."""

    algorithm: str = Field(examples=["balanced_random_forest"])
    """The method."""


def _is_none(value: object) -> bool:
    return value is None


class RuleRecord(Record):
    """A threshold rule. Its settings sit beside its name, and those that figures depend on are listed here."""

    rule: str = Field(examples=["f_beta"])
    """The rule."""
    beta: float | None = Field(None, gt=0, le=1e9, exclude_if=_is_none, examples=[1.0])
    """Under `f_beta`, how many times as much recall matters as precision."""
    false_positive: float | str | None = Field(None, exclude_if=_is_none, examples=[None])
    """Under `cost`, what a false alarm costs: a number, or the name of a column."""
    false_negative: float | str | None = Field(None, exclude_if=_is_none, examples=[None])
    """Under `cost`, what a miss costs."""

    @property
    def costs(self) -> tuple[float | str, float | str] | None:
        """Of a miss and of a false alarm."""
        miss, false_alarm = self.false_negative, self.false_positive
        return None if miss is None or false_alarm is None else (miss, false_alarm)

    @property
    def cost_columns(self) -> list[str]:
        return [cost for cost in (self.false_positive, self.false_negative) if isinstance(cost, str)]
