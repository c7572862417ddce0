"""Replies that are files."""

from typing import Any


def download(*media_types: str) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, from the kinds of file that it can send."""
    content = {media_type: {"schema": {"type": "string", "format": "binary"}} for media_type in media_types}
    return {200: {"description": "The file.", "content": content}}


def attachment(file_name: str) -> dict[str, str]:
    """Headers that make a browser save the reply, and never show it as a page."""
    return {"Content-Disposition": f'attachment; filename="{file_name}"', "X-Content-Type-Options": "nosniff"}
