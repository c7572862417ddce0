"""Probes for a supervisor or a load balancer. They need no key."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from service.api.http.problems import problems
from service.api.server.runtime import Parts
from service.errors import Unavailable
from service.store.database.orm import InstallationRow
from service.store.database.queries import get

router = APIRouter(prefix="/health", tags=["health"])


class Health(BaseModel):
    """A passed check."""

    status: Literal["ok"] = Field("ok", description="Always `ok`: a failed check is an error reply.")


@router.get("/live", openapi_extra={"security": []})
async def live() -> Health:
    """Answers as long as the process serves requests."""
    return Health()


@router.get("/ready", responses=problems(Unavailable), openapi_extra={"security": []})
def ready(parts: Parts) -> Health:
    """Answers 200 once the database responds and a job would start without compiling."""
    if not parts.ready:
        raise Unavailable("The workers are still loading, and compile their kernels on a first start; wait a moment.")
    get(parts.store.database, InstallationRow, "installation")
    return Health()
