"""Errors that a client is meant to read.

The message is one sentence that names the cause and the remedy. It never holds a cell value, a path or a traceback.
"""


class RarefyError(Exception):
    status = 500
    title = "Internal error"
    headers: tuple[tuple[str, str], ...] = ()


class InvalidInput(RarefyError):
    status = 422
    title = "Invalid input"


class TooLarge(RarefyError):
    status = 413
    title = "Too large"


class NotFound(RarefyError):
    status = 404
    title = "Not found"


class Conflict(RarefyError):
    status = 409
    title = "Conflict"


class Unauthorized(RarefyError):
    status = 401
    title = "Key needed"
    headers = (("WWW-Authenticate", "Bearer"),)


class Forbidden(RarefyError):
    status = 403
    title = "Forbidden"


class UnsupportedType(RarefyError):
    status = 415
    title = "Unsupported content type"


class QueueFull(RarefyError):
    status = 429
    title = "Queue full"
    headers = (("Retry-After", "5"),)


class Damaged(RarefyError):
    title = "Damaged file"


class Unavailable(RarefyError):
    status = 503
    title = "Unavailable"
    headers = (("Retry-After", "1"),)


class StorageAway(Unavailable):
    """The S3 storage is out of reach, which a job outlasts in the queue."""


class DiskFull(Unavailable):
    status = 507
    title = "Disk full"

    def __init__(self, detail: str = "The server's disk is full; free some space, then try again.") -> None:
        super().__init__(detail)
