"""All that a job can name. The OpenAPI document, the algorithms route, the docs and the contract tests follow it."""

from inspect import getdoc
from typing import Annotated, Any, get_args

from pydantic import BaseModel, Field

from service.algorithms.methods.auto import Auto
from service.algorithms.methods.base import Family, LearningTask, Recipe
from service.algorithms.methods.registry import Standalone
from service.algorithms.methods.voting_stacking import Stacking, Voting

Ensemble = Annotated[Auto | Standalone | Voting | Stacking, Field(discriminator="algorithm")]

METHODS: dict[str, type[Recipe]] = {
    kind.model_fields["algorithm"].default: kind
    for kind in sorted(get_args(get_args(Ensemble)[0]), key=lambda kind: get_args(Family).index(kind.about.family))
}


class MethodInfo(BaseModel):
    """A method that a job can name."""

    algorithm: str = Field(description="Its name in a job's `ensemble`.", examples=["balanced_random_forest"])
    family: Family = Field(description="The kind of method.")
    when: str = Field(description="When to choose it.", examples=["For a large table with a very rare class."])
    source: str = Field(description="Where it was published.", examples=["Chen, Liaw and Breiman 2004"])
    tasks: list[LearningTask] = Field(description="What it can predict.")
    parameters: dict[str, Any] = Field(description="The JSON Schema of its specification.")


def describe_methods() -> list[MethodInfo]:
    return [
        MethodInfo(
            algorithm=name,
            family=kind.about.family,
            when=getdoc(kind) or "",
            source=kind.about.source,
            tasks=list(kind.about.tasks),
            parameters=_schema_of(kind),
        )
        for name, kind in METHODS.items()
    ]


def _schema_of(kind: type[Recipe]) -> dict[str, Any]:
    """With its properties at the top, even where the schema refers to itself."""
    schema = kind.model_json_schema()
    return schema["$defs"][kind.__name__] | {"$defs": schema["$defs"]} if "$ref" in schema else schema
