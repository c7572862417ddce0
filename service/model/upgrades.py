"""Bring a model file of any earlier format up to today's, one step at a time.

A step sees the manifest as plain JSON, beside the arrays that it names. It must not change a prediction.
"""

from collections.abc import Callable
from typing import Any

from service.algorithms.predictors.base import ArrayStore, require

Manifest = dict[str, Any]


def _from_1(manifest: Manifest, arrays: ArrayStore) -> None:
    """Predictors went by their classes' names and warnings by their texts, and some fields had other names."""
    manifest["predictor"] = _tagged(manifest["predictor"])
    for name, array in arrays.items():
        if array.dtype.names:  # the nodes of trees
            arrays[name] = array.view(
                [(field.replace("gap", "missing"), kind) for field, kind, *_ in array.dtype.descr]
            )
    codes = {"No threshold reaches": "precision_out_of_reach", "Scores are too tied": "budget_unused"}
    manifest["warning_codes"] = [
        next((code for start, code in codes.items() if text.startswith(start)), "unknown")
        for text in manifest["card"]["warnings"]
    ]
    for feature in manifest["features"]:
        if feature["column"]["type"] == "datetime":  # every date gave all its parts
            feature["parts"] = ["instant", "month", "day", "weekday", "hour"]
    held_out = manifest["out_of_fold"] = manifest.pop("evidence")
    if held_out:
        held_out["on_model_scale"], held_out["cross_fitted"] = held_out.pop("chances"), held_out.pop("honest_chances")
        held_out["teaches_from"] = None
        if held_out.pop("forward"):  # then a row taught every later period
            held_out["teaches_from"], arrays["teaches_from"] = "teaches_from", arrays[held_out["parts"]] + 1


def _tagged(node: Any) -> Any:
    tags = {"RadialBasis": "radial_basis", "Recoded": "target_encoded"}  # the others only lose their capital
    if isinstance(node, dict):
        return {tags.get(key, key.lower()): _tagged(value) for key, value in node.items()}
    return [_tagged(each) for each in node] if isinstance(node, list) else node


STEPS: list[Callable[[Manifest, ArrayStore], None]] = [_from_1]
FORMAT_VERSION = len(STEPS) + 1


def upgrade(manifest: Manifest, arrays: ArrayStore) -> Manifest:
    require(1 <= manifest["version"] <= FORMAT_VERSION, "version")
    for step in STEPS[manifest["version"] - 1 :]:
        step(manifest, arrays)
    return manifest | {"version": FORMAT_VERSION}
