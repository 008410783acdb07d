"""Every target's ridge regression from one inverse of the terms' Gram matrix."""

import numpy as np

from forewarn.arrays import Flags, Floats, Integers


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
