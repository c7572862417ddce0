"""A file that was damaged or edited is refused. One whose editor also renewed the digest is refused or safe to run."""

import random
import zipfile
from contextlib import suppress

import numpy as np
import orjson
import pytest

from service.errors import InvalidInput
from service.model import load_model, save_model
from service.model.file import DIGEST, MANIFEST, write_arrays
from service.model.latency import measure_latency
from service.model.shapley import explain
from service.model.threshold_rules import BalancedAccuracy
from service.training.evaluation.apply_threshold import with_threshold
from tests.model.zoo import KINDS, model_of, new_rows, typed

ROWS = new_rows(3)
EDITS = 150
ODD_NUMBERS = [0, 1, -1, 2, 255, 65535, 2**31 - 1, -(2**31), 2**62, 1e-320, 3e38, -1e308, 1e308, np.inf, np.nan]
ODD_VALUES = [None, True, "", "0", "1", "yes", "number", "datetime", [], {}, [[]], [0], ["a", "a"], *ODD_NUMBERS[:-2]]


def saved(kind, folder):
    save_model(model_of(kind), folder / "model.npz")
    return folder / "model.npz"


def opened(path):
    with np.load(path) as archive:
        return dict(archive)


def scores(model):
    return model.predict_rows(ROWS).values.tolist()


def places(node):
    """Every (container, key) in a JSON document."""
    for key in node if isinstance(node, dict) else range(min(len(node), 4)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


def edit_manifest(arrays, rng):
    manifest = orjson.loads(arrays[MANIFEST].tobytes())
    part = rng.choice(["card", "features", "predictor", "predictor", "out_of_fold"])
    container, key = rng.choice([(manifest, part), *places(manifest[part])])
    if rng.random() < 0.2:
        del container[key]
    else:
        container[key] = rng.choice(ODD_VALUES)
    arrays[MANIFEST] = np.frombuffer(orjson.dumps(manifest), np.uint8)


def edit_cells(arrays, rng):
    array = rng.choice([array for name, array in arrays.items() if name != MANIFEST and array.size])
    cells = array[rng.choice(array.dtype.names)] if array.dtype.names else array.reshape(-1)
    with np.errstate(all="ignore"):
        cells[rng.choice([rng.randrange(len(cells)), slice(None)])] = np.array(rng.choice(ODD_NUMBERS)).astype(
            cells.dtype
        )


def edit_shape(arrays, rng):
    name = rng.choice([name for name in arrays if name != MANIFEST])
    array = arrays[name]
    hollow = np.empty((2**40, 0), array.dtype)
    arrays[name] = rng.choice([array[:0], array[1:], array[..., :0], array.T, array[::-1], np.tile(array, 2), hollow])


def use_in_every_way(model, folder):
    measure_latency(model)
    table = typed(model, ROWS)
    values = model.predict_table(table).values
    assert np.isfinite(values).all()
    assert values.tolist() == scores(model)
    assert model.card.classes is None or ((values >= 0) & (values <= 1.001)).all()
    assert np.isfinite(explain(model, table, values).contributions).all()
    save_model(with_threshold(model, BalancedAccuracy()), folder / "copy.npz")


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_model_gives_the_same_numbers(kind, tmp_path):
    assert scores(load_model(saved(kind, tmp_path))) == scores(model_of(kind))


def test_damaged_bytes_are_refused_unless_they_mean_nothing(tmp_path):
    path, rng = saved("forest", tmp_path), random.Random(0)
    whole, refused = path.read_bytes(), 0
    for _ in range(EDITS):
        at = rng.randrange(len(whole))
        path.write_bytes(whole[:at] + rng.choice([b"", bytes([whole[at] ^ 1 << rng.randrange(8)]) + whole[at + 1 :]]))
        try:
            assert scores(load_model(path)) == scores(model_of("forest"))  # such as a date in the zip's directory
        except InvalidInput:
            refused += 1
    assert refused > EDITS * 0.8


@pytest.mark.parametrize("name", [MANIFEST, "0"])
def test_an_edit_is_refused_although_the_archive_is_sound(name, tmp_path):
    path = saved("forest", tmp_path)
    arrays = opened(path)
    edited = arrays[MANIFEST].tobytes().replace(b'"seed":0', b'"seed":1') if name == MANIFEST else None
    arrays[name] = np.frombuffer(edited, np.uint8) if edited else arrays[name][::-1]
    np.savez(path, **arrays)
    assert zipfile.ZipFile(path).testzip() is None
    with pytest.raises(InvalidInput, match="changed after"):
        load_model(path)


@pytest.mark.parametrize("extra", [np.array([print]), np.zeros(10**6)], ids=["a pickle", "a bomb"])
def test_nothing_is_unpickled_or_inflated(extra, tmp_path):
    path = saved("forest", tmp_path)
    (np.savez if extra.dtype == object else np.savez_compressed)(path, **opened(path), extra=extra)
    with pytest.raises(InvalidInput, match="damaged"):
        load_model(path)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_an_edit_under_a_renewed_digest_is_refused_or_safe(kind, tmp_path):
    path, rng, loaded = saved(kind, tmp_path), random.Random(kind), 0
    original = opened(path)
    for _ in range(EDITS):
        arrays = {name: array.copy() for name, array in original.items() if name != DIGEST}
        rng.choice([edit_manifest, edit_cells, edit_shape])(arrays, rng)
        write_arrays(arrays, path)
        with suppress(InvalidInput):
            model = load_model(path)
            loaded += 1
            use_in_every_way(model, tmp_path)
    assert 0 < loaded < EDITS
