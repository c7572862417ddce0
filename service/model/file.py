"""The model file: an uncompressed npz archive of arrays, one of which is the JSON that ties them together."""

import zipfile
from pathlib import Path

import numpy as np
import orjson
from pydantic import BaseModel

from service.algorithms.predictors.base import AnyPredictor, ArrayStore, FloatVector, require
from service.errors import InvalidInput
from service.model.card import ModelCard
from service.model.encoding import Encoder, Feature
from service.model.evidence import Evidence
from service.model.model import Model
from service.model.report import Report

FORMAT_VERSION = 1
MANIFEST = "manifest"


class _Manifest(BaseModel):
    version: int
    card: ModelCard
    features: list[Feature]
    predictor: AnyPredictor
    typical_row: FloatVector
    report: Report | None
    evidence: Evidence | None


def save_model(model: Model, path: Path) -> None:
    manifest = _Manifest(
        version=FORMAT_VERSION,
        card=model.card,
        features=model.encoder.features,
        predictor=model.predictor,
        typical_row=model.typical_row,
        report=model.report,
        evidence=model.evidence,
    )
    arrays: ArrayStore = {}
    text = orjson.dumps(manifest.model_dump(mode="json", context=arrays))
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays, **{MANIFEST: np.frombuffer(text, np.uint8)})


def load_model(path: Path) -> Model:
    """Whatever the file holds, the model that this returns is safe to run."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                arrays = _read_arrays(archive, path.stat().st_size)
            return _assemble(orjson.loads(arrays.pop(MANIFEST).tobytes()), arrays)
        except InvalidInput:
            raise
        except Exception as error:  # zipfile and numpy fail on damaged bytes in a dozen ways
            raise InvalidInput("The file is not a Rarefy model, or it is damaged; download it again.") from error


def _read_arrays(archive: zipfile.ZipFile, file_size: int) -> ArrayStore:
    entries = archive.infolist()
    require(sum(entry.file_size for entry in entries) <= file_size, "archive")  # nothing may unpack to more
    arrays = {}
    for entry in entries:
        with archive.open(entry) as member:
            arrays[entry.filename.removesuffix(".npy")] = np.lib.format.read_array(member, allow_pickle=False)
            require(not member.read(1), "array")  # reaching the end is also what verifies the checksum
    return arrays


def _assemble(fields: dict[str, object], arrays: ArrayStore) -> Model:
    version = fields["version"]
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InvalidInput(f"The model has format {version}, from a newer release; upgrade Rarefy to read it.")
    stored = _Manifest.model_validate(fields, context=arrays)
    card, encoder = stored.card, Encoder(stored.features)
    n_classes = len(card.classes or ())
    require(
        version == FORMAT_VERSION and encoder.features and len(stored.typical_row) == len(encoder.features), "model"
    )
    for feature in encoder.features:
        require((feature.categories is None) == (feature.column.type in ("number", "datetime")), "feature")
    require(stored.predictor.check(encoder.width) == max(n_classes, 1), "number of outputs")
    require(n_classes > 1 if card.task == "classification" else card.classes is None, "classes")
    require((card.threshold is not None) == (n_classes == 2), "threshold")
    require(n_classes != 2 or card.positive_label in (card.classes or ()), "positive label")
    require(n_classes <= 2 or len(card.label_weights or ()) == n_classes, "label weights")
    if stored.evidence is not None:
        stored.evidence.check(n_classes)
    return Model(card, encoder, stored.predictor, stored.typical_row, stored.report, stored.evidence)
