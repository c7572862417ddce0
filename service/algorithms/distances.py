"""Exact squared distances and nearest neighbours.

Matrix products would be quicker, but their rounding depends on the batch and on the number of threads.
`points` are always columns by rows, so that the inner loops run along memory and vectorise.
"""

import numpy as np

from service.native.arrays import Floats, Ints, Singles
from service.native.jit import kernel

TILE = 512  # points that stay in the cache while every query visits them


def as_points(dense: Floats) -> Singles:
    return np.ascontiguousarray(dense.T, dtype=np.float32)


@kernel
def squared_distances(query: Floats, points: Singles, first: int, out: Singles) -> None:
    """From `query` to the `len(out)` points that start at `first`."""
    out[:] = 0
    stop = first + len(out)
    whole = len(query) - len(query) % 4
    for column in range(0, whole, 4):  # four columns at once save loads and stores of `out`
        a, b = points[column, first:stop], points[column + 1, first:stop]
        c, d = points[column + 2, first:stop], points[column + 3, first:stop]
        qa, qb = np.float32(query[column]), np.float32(query[column + 1])
        qc, qd = np.float32(query[column + 2]), np.float32(query[column + 3])
        for i in range(len(out)):
            out[i] += ((a[i] - qa) ** 2 + (b[i] - qb) ** 2) + ((c[i] - qc) ** 2 + (d[i] - qd) ** 2)
    for column in range(whole, len(query)):
        a, qa = points[column, first:stop], np.float32(query[column])
        for i in range(len(out)):
            out[i] += (a[i] - qa) ** 2


@kernel
def nearest(queries: Floats, points: Singles, k: int, skip: Ints) -> Ints:
    """Each query's `k` nearest points, nearest first, leaving out the point that `skip` names for it (or -1)."""
    found = np.zeros((len(queries), k), np.int64)
    reach = np.full((len(queries), k), np.inf, np.float32)
    buffer = np.empty(TILE, np.float32)
    for first in range(0, points.shape[1], TILE):
        distances = buffer[: min(TILE, points.shape[1] - first)]
        for query in range(len(queries)):
            squared_distances(queries[query], points, first, distances)
            limit = reach[query, k - 1]
            for i in range(len(distances)):
                if distances[i] < limit and first + i != skip[query]:
                    rank = k - 1
                    while rank > 0 and reach[query, rank - 1] > distances[i]:
                        reach[query, rank], found[query, rank] = reach[query, rank - 1], found[query, rank - 1]
                        rank -= 1
                    reach[query, rank], found[query, rank] = distances[i], first + i
                    limit = reach[query, k - 1]
    return found
