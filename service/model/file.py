"""The model file: an uncompressed npz archive of arrays, the JSON that ties them together, and a digest of both.

The digest shows up an edit, but whoever edits can also renew it. Safety rests on the checks that follow it.
"""

import zipfile
from pathlib import Path

import numpy as np
import orjson
import xxhash
from pydantic import BaseModel

from service.algorithms.predictors.base import AnyPredictor, ArrayStore, FloatVector, require
from service.errors import InvalidInput
from service.model.card import ModelCard
from service.model.encoding import Encoder, Feature
from service.model.model import Model
from service.model.out_of_fold import OutOfFold
from service.model.report import Report
from service.model.upgrades import FORMAT_VERSION, upgrade
from service.notices import Notice

MANIFEST = "manifest"
DIGEST = "digest"


class _Manifest(BaseModel):
    version: int
    card: ModelCard
    warning_codes: list[str]  # the card has their texts
    features: list[Feature]
    predictor: AnyPredictor
    typical_row: FloatVector
    report: Report | None
    out_of_fold: OutOfFold | None


def save_model(model: Model, path: Path) -> None:
    manifest = _Manifest(
        version=FORMAT_VERSION,
        card=model.card,
        warning_codes=[warning.code for warning in model.card.warnings],
        features=model.encoder.features,
        predictor=model.predictor,
        typical_row=model.typical_row,
        report=model.report,
        out_of_fold=model.out_of_fold,
    )
    arrays: ArrayStore = {}
    text = orjson.dumps(manifest.model_dump(mode="json", context=arrays))
    write_arrays(arrays | {MANIFEST: np.frombuffer(text, np.uint8)}, path)


def write_arrays(arrays: ArrayStore, path: Path) -> None:
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays, **{DIGEST: np.frombuffer(_digest(arrays), np.uint8)})


def load_model(path: Path) -> Model:
    """Whatever the file holds, the model that this returns is safe to run."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                arrays = _read_arrays(archive, path.stat().st_size)
            return _assemble(upgrade(_verified_manifest(arrays), arrays), arrays)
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
    # An empty array takes no room, whatever length it claims in its other dimension.
    require(all(length <= file_size for array in arrays.values() for length in array.shape), "shape")
    return arrays


def _digest(arrays: ArrayStore) -> bytes:
    digest = xxhash.xxh3_128()
    for name, array in sorted(arrays.items()):
        digest.update(orjson.dumps([name, array.dtype.descr, array.shape]))
        digest.update(array.ravel().view(np.uint8).data)
    return digest.digest()


def _verified_manifest(arrays: ArrayStore) -> dict[str, object]:
    fields: dict[str, object] = orjson.loads(arrays[MANIFEST].tobytes())
    version = fields["version"]
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InvalidInput(f"The model has format {version}, from a newer release; upgrade Rarefy to read it.")
    if arrays.pop(DIGEST).tobytes() != _digest(arrays):
        raise InvalidInput("The model file was changed after it was saved; download it again.")
    return fields


def _assemble(fields: dict[str, object], arrays: ArrayStore) -> Model:
    stored = _Manifest.model_validate(fields, context=arrays)
    warnings = [Notice.of(*pair) for pair in zip(stored.card.warnings, stored.warning_codes, strict=True)]
    for feature in stored.features:
        feature.check()
    card, encoder = stored.card.model_copy(update={"warnings": warnings}), Encoder(stored.features)
    n_classes = len(card.classes or ())
    require(0 < len(encoder.owners) == len(stored.typical_row) and not np.isinf(stored.typical_row).any(), "row")
    require([(f.name, f.type) for f in card.features] == [(c.name, c.type) for c in encoder.columns], "features")
    require(len({column.name for column in encoder.columns}) == len(encoder.columns), "column names")
    require(len(set(card.classes or ())) == n_classes, "classes")
    require(stored.predictor.check(encoder.width) == max(n_classes, 1), "number of outputs")
    require(n_classes > 1 if card.task == "classification" else card.classes is None, "classes")
    require((card.threshold is not None) == (n_classes == 2), "threshold")
    require(n_classes != 2 or card.positive_label in (card.classes or ()), "positive label")
    require(n_classes <= 2 or len(card.label_weights or ()) == n_classes, "label weights")
    if stored.out_of_fold is not None:
        require(card.metrics and stored.report, "metrics")
        stored.out_of_fold.check(n_classes)
    return Model(card, encoder, stored.predictor, stored.typical_row, stored.report, stored.out_of_fold)
