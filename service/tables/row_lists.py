"""A list of row or line numbers, as a message gives it."""

from collections.abc import Sequence

ROWS_NAMED = 10


def places(noun: str, numbers: Sequence[object], total: int | None = None) -> str:
    """`row 4`, or `rows 4, 9 and 30 more`."""
    total = total or len(numbers)
    named = ", ".join(map(str, numbers[:ROWS_NAMED]))
    more = f" and {total - ROWS_NAMED:,} more" if total > ROWS_NAMED else ""
    return f"{noun}{'s' * (total > 1)} {named}{more}"
