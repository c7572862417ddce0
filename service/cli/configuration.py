"""The service's settings, from the environment and a command's flags."""

from typing import TYPE_CHECKING, Any

from service.cli.failure import fail

if TYPE_CHECKING:
    from service.settings import Settings


def read_settings(**flags: Any) -> "Settings":
    from pydantic import ValidationError

    from service.settings import Settings

    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        mistake = error.errors()[0]
        fail(f"RAREFY_{str(mistake['loc'][0]).upper()}: {mistake['msg'].removeprefix('Value error, ')}.")
