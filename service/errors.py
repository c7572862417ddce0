"""Errors that a client is meant to read.

The message is one sentence that names the cause and the remedy. It never holds a cell value, a path or a traceback.
"""


class RarefyError(Exception):
    status = 500
    title = "Internal error"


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
