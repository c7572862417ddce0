"""The catalogue of methods."""

from fastapi import APIRouter

from service.algorithms.catalogue import MethodInfo, describe_methods
from service.api.http.paging import Page

router = APIRouter(prefix="/v1/algorithms", tags=["algorithms"])


@router.get("")
def list_algorithms() -> Page[MethodInfo]:
    """Every method that a job's `ensemble` can name, with its parameters, on one page."""
    return Page(items=describe_methods(), next_cursor=None)
