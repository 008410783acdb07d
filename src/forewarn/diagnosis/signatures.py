"""A kind's signatures, bound to the tags at hand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from forewarn.arrays import Floats
from forewarn.diagnosis.relations import Relations
from forewarn.equipment.units import TEMPERATURE

if TYPE_CHECKING:
    from forewarn.equipment.asset import Asset
    from forewarn.equipment.template import Cause, Follower


@dataclass(frozen=True)
class Cone:
    """Every shift of the tags that one form of a fault can make."""

    cause: "Cause"
    likelihood: float
    edges: Floats
    """(tags, edges), in standard units. The cone is their sums with weights of 0 or more."""


def role_lines(asset: "Asset", tags: Sequence[str]) -> dict[str, int]:
    """The position of each role whose tag is in use."""
    return {role: tags.index(by.tag) for role, by in asset.roles.items() if by.tag in tags}


def signature_unit(asset: "Asset", role: str, mean: float, scale: float) -> float:
    """A kelvin, a percent or a healthy standard deviation, in the unit of the role's tag."""
    dimension, unit = asset.template.roles[role].dimension, asset.roles[role].unit
    if dimension is None:
        return scale
    if dimension == TEMPERATURE:
        return 1 / unit.factor
    return (mean + unit.offset / unit.factor) / 100


def bind_causes(asset: "Asset", tags: Sequence[str], relations: Relations) -> list[Cone]:
    lines = role_lines(asset, tags)
    # The responses that go with a real change in each condition.
    following = np.eye(len(tags)) - relations.deviations() / relations.scale[:, None]
    following[relations.conditions] = 0.0
    steps = {}
    for role, line in lines.items():
        size = signature_unit(asset, role, relations.mean[line], relations.scale[line])
        steps[role] = (np.eye(len(tags))[line] + following[:, line]) * size / relations.scale[line]
    followers = [
        (each, _share(each, lines, relations))
        for each in asset.template.followers
        if each.role in lines
    ]
    cones = []
    for cause in asset.template.causes:
        for signature in cause.signatures:
            ranges = [sorted(set(ends)) for ends in signature.moves.values()]
            corners = [dict(zip(signature.moves, each, strict=True)) for each in product(*ranges)]
            for follower, shares in followers:
                if follower.role in signature.moves:
                    continue
                corners = [
                    corner | {follower.role: share * corner.get(follower.leader, 0.0)}
                    for corner in corners
                    for share in shares
                ]
            moves = np.array([[corner.get(role, 0.0) for role in steps] for corner in corners])
            edges = np.unique(moves, axis=0) @ np.reshape(list(steps.values()), (-1, len(tags)))
            cones.append(Cone(cause, signature.likelihood, edges.T))
    return cones


def _share(
    follower: "Follower", lines: Mapping[str, int], relations: Relations
) -> tuple[float, float]:
    """The follower's range, narrowed if the healthy rows prove that it follows."""
    proof = [lines[role] for role in follower.proof if role in lines]
    if not proof or follower.leader not in lines:
        return follower.share
    line, leader = lines[follower.role], lines[follower.leader]
    given = np.append(leader, np.setdiff1d(np.flatnonzero(relations.conditions), proof))
    covariance = relations.covariance()
    slopes = np.linalg.solve(covariance[np.ix_(given, given)], covariance[given, line])
    follows = slopes[0] * relations.scale[line] / relations.scale[leader] > 0.5
    return (0.5, follower.share[1]) if follows else follower.share
