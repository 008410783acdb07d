"""Every target's ridge regression from one inverse of the terms' Gram matrix."""

import numpy as np

from forewarn.arrays import Flags, Floats, Integers, kernel

_FEW_OUTPUTS = 15
_MANY_ROWS = 256


def precision(gram: Floats, penalty: Floats) -> Floats:
    """The inverse of the mean products of the terms, with `penalty` on the diagonal.

    A term with an infinite penalty is cut loose from the others, so that it gets no weight.
    """
    used = np.flatnonzero(penalty < np.inf)
    moments = gram.take(used, axis=0).take(used, axis=1) / max(gram[0, 0], 1)
    moments.flat[:: len(used) + 1] += penalty[used]
    if len(used) == len(penalty):
        return np.asarray(np.linalg.inv(moments))
    inverse = np.eye(len(penalty))
    inverse[np.ix_(used, used)] = np.linalg.inv(moments)
    return inverse


def coefficients(inverse: Floats, wanted: Integers, barred: Flags) -> Floats:
    """(targets, terms): the regression of each `wanted` term on the terms not `barred` to it.

    With P the inverse and D the barred terms, which include the wanted one, the coefficients are
    the wanted term's column of -P[:, D] P[D, D]^-1 (the block inverse of a matrix).
    """
    found = np.empty(barred.shape)
    sizes = barred.sum(axis=1)
    for size in set(sizes.tolist()):
        group = np.flatnonzero(sizes == size)
        dropped = np.nonzero(barred[group])[1].reshape(len(group), size)
        block = inverse[dropped[:, :, None], dropped[:, None, :]]
        unit = (dropped == wanted[group, None]).astype(float)
        weights = np.linalg.solve(block, unit[:, :, None])
        found[group] = -(weights * inverse[dropped]).sum(axis=1)
    found[barred] = 0.0
    return found


def squared_error(gram: Floats, wanted: Integers, found: Floats) -> Floats:
    """Per target: the summed squared residual of coefficients `found` on the rows of `gram`."""
    residual = -found
    residual[np.arange(len(wanted)), wanted] += 1
    error: Floats = ((residual @ gram) * residual).sum(axis=1)
    return np.maximum(error, 0)


def predict(weights: Floats, terms: Floats, begin: int, end: int) -> Floats:
    """weights @ terms[:, begin:end]. With few outputs, BLAS spends most of its time on copying."""
    if len(weights) > _FEW_OUTPUTS or end - begin < _MANY_ROWS:
        return weights @ terms[:, begin:end]
    return _sparse_product(weights, terms, begin, end)


@kernel
def _sparse_product(weights: Floats, terms: Floats, begin: int, end: int) -> Floats:
    """Skips the terms that have no weight, and takes the others four at a time."""
    found = np.zeros((len(weights), end - begin))
    used, size = np.zeros(len(terms) + 3, np.int64), np.zeros(len(terms) + 3)
    for output in range(len(weights)):
        count, line = 0, found[output]
        for term in range(len(terms)):
            if weights[output, term]:
                used[count], size[count] = term, weights[output, term]
                count += 1
        size[count] = size[count + 1] = size[count + 2] = 0.0
        for at in range(0, count, 4):
            a, b = terms[used[at], begin:end], terms[used[at + 1], begin:end]
            c, d = terms[used[at + 2], begin:end], terms[used[at + 3], begin:end]
            of_a, of_b, of_c, of_d = size[at], size[at + 1], size[at + 2], size[at + 3]
            for row in range(end - begin):
                line[row] += (of_a * a[row] + of_b * b[row]) + (of_c * c[row] + of_d * d[row])
    return found
