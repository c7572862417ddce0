"""Probes for a supervisor or a load balancer. They need no key."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from service.api.problems import problems
from service.api.runtime import Parts
from service.errors import Unavailable
from service.store.records import get
from service.store.schema import InstallationRow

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
