"""From a similarity matrix to the clusters of a tree."""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from plaxium_model.errors import ModelError
from plaxium_model.prediction import Array

# These four give the same tree on any linear scale of similarity. Ward's and the centroid method would not.
Linkage = Literal["average", "single", "complete", "weighted"]
LINKAGES: tuple[Linkage, ...] = get_args(Linkage)


def merge_by_similarity(names: Sequence[str], matrix: ArrayLike, linkage: Linkage, distances: bool) -> list[list[str]]:
    """The items, then the cluster made by each merge."""
    from scipy.cluster import hierarchy  # Slow to import.

    if linkage not in LINKAGES:
        raise ModelError(f"The linkage must be one of {', '.join(LINKAGES)}, not {linkage!r}.")
    full = _completed(names, matrix)
    apart = full if distances else -full
    pairs = apart[np.triu_indices(len(names), 1)]
    if (np.diag(apart) > np.median(pairs)).any():
        given, likely = ("distances", "similarities") if distances else ("similarities", "distances")
        raise ModelError(
            f"Read as {given}, the diagonal makes an item less like itself than like others. "
            f"If these are {likely}, read them as such; if the diagonal means nothing, leave it empty."
        )
    clusters = [[name] for name in names]
    for left, right, *_ in hierarchy.linkage(pairs - pairs.min(), linkage):
        clusters.append(clusters[int(left)] + clusters[int(right)])
    return clusters


def _completed(names: Sequence[str], matrix: ArrayLike) -> Array:
    wrong_shape = ModelError(f"The matrix must hold {len(names)} rows of {len(names)} numbers, one for each item.")
    try:
        given = np.array(matrix, dtype=float)
    except (TypeError, ValueError):
        raise wrong_shape from None
    if given.shape != (len(names), len(names)):
        raise wrong_shape
    full = np.where(np.isnan(given), given.T, given)
    for i, j in combinations(range(len(names)), 2):
        pair = f"{names[i]!r} and {names[j]!r}"
        if not abs(full[i, j]) < 1e100:
            raise ModelError(f"The matrix has no usable number for {pair}.")
        if not np.isclose(full[i, j], full[j, i], rtol=1e-6, atol=0):
            raise ModelError(
                f"The matrix gives both {full[i, j]:g} and {full[j, i]:g} for {pair}. "
                "Make the two halves agree, or leave one half empty."
            )
    return full
