"""Opens the bytes of a monitor, and refuses any whose parts do not fit together.

The checksum catches damage. These checks catch a file that other software wrote: compiled loops
trust the sizes of their arrays, so those must agree before any loop runs.
"""

from functools import reduce

import numpy as np

from forewarn.data.rows import Rows
from forewarn.errors import ModelFileError
from forewarn.models.auto.model import Auto
from forewarn.monitor.learned import Learned
from forewarn.monitor.migration import refitted
from forewarn.monitor.scoring import Scorer
from forewarn.monitor.storage import damaged, fingerprint_of, format_of, unpack
from forewarn.signals.filters import WINDOWS


def from_bytes(packed: bytes, source: str) -> Learned:
    saved = unpack(packed, source)
    try:
        if format_of(packed) == 1:
            learned = refitted(saved, fingerprint_of(packed), source)
        else:
            learned = Learned.restore(saved)
        _check_sizes(learned)
        examples = learned.examples
        Scorer(learned).step(Rows(examples.time[:1].copy(), examples.values[:, :1].copy()))
    except (ImportError, MemoryError, ModelFileError):
        raise
    except Exception as error:
        raise damaged(source, "it does not hold a whole monitor") from error
    return learned


def _check_sizes(learned: Learned) -> None:
    def require(owner: object, names: str, *shape: int, below: int | None = None) -> None:
        for name in names.split():
            array = np.asarray(reduce(getattr, name.split("."), owner))
            if array.shape != shape or (below and not ((array >= 0) & (array < below)).all()):
                raise ValueError(f"{name} does not fit the rest")

    cleaner, model = learned.cleaner, learned.model
    tags, targets, views = len(learned.tags), len(learned.targets), len(model.statistics)
    fitting = (
        cleaner.fits(),
        learned.conditions.fits(tags, views),
        learned.rule.fits(views),
        not learned.recent or learned.recent.fits(views),
        learned.tracker.fits(views),
    )
    if not all(fitting):
        raise ValueError("a stage does not fit the rest")
    require(learned.dead_sensors, "matters watched", len(cleaner.reads))
    require(learned.examples, "values", len(cleaner.reads), len(learned.examples))

    found = learned.diagnostics
    gauges, knots = len(found.gauges.names), max(found.relations.curves.shape[1], 2)
    require(found, "tags relations.mean relations.scale relations.axis", tags)
    require(found, "targets gauges.noise", targets)
    require(found, "paces", 1)
    require(found, "relations.curves", tags, knots)
    require(found, "relations.changes", tags, tags)
    require(found, "gauges.tolerable", gauges)
    require(found, "gauges.weights", gauges - targets, tags + 1 + targets)

    if isinstance(model, Auto):
        lines, terms = tags + len(cleaner.derived), model.terms
        require(terms, "mean scale low high leaps", lines)
        require(terms, "lags", min(len(terms.lags), len(terms.start()["behind"][0])))
        require(model, "choice", views)
        require(model, "watched", views, below=targets)
        require(model, "targets", views, below=tags)
        require(model, "weights", views, terms.count)
        if model.watched[:targets].tolist() != list(range(targets)):
            raise ValueError("a target has no view")
    if cleaner.filter.name not in WINDOWS or not learned.origin.interval > 0:
        raise ValueError("unknown settings")
