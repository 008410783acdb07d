"""The open detectors that forewarn is compared with, each with its own threshold.

EnergyFaultDetector needs an environment of its own: see requirements-efd.txt.
"""

import atexit
import pickle
import subprocess
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

Flagger = Callable[[pl.DataFrame], NDArray[np.bool_]]

PYOD = {"PyOD PCA": ("PCA", 0.01), "PyOD KNN": ("KNN", 0.01), "PyOD IForest": ("IForest", 0.1)}
"""Each detector's contamination, the share of its training rows that it flags, is PyOD's default
of 10% or else 1%: whichever gives it the better F1 on SKAB. All else is at its default."""
EFD = "EnergyFaultDetector"
PEERS = (*PYOD, EFD)


def fit_peer(name: str, train: pl.DataFrame, efd_python: str | Path | None = None) -> Flagger:
    """Learn from a frame of `time` and tags. The function returned flags the rows of another."""
    if name in PYOD:
        return _fit_pyod(*PYOD[name], train)
    if name != EFD:
        raise ValueError(f"There is no peer '{name}'. Choose from: {', '.join(PEERS)}.")
    if efd_python is None:
        raise ValueError(f"{EFD} needs the Python of its own environment.")
    return _fit_efd(str(efd_python), train)


def _readings(frame: pl.DataFrame, tags: list[str]) -> NDArray[np.float64]:
    return frame.select(pl.col(tags).cast(pl.Float64)).to_numpy()


def _fit_pyod(detector: str, contamination: float, train: pl.DataFrame) -> Flagger:
    from sklearn.feature_selection import VarianceThreshold
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    tags = train.drop("time").columns
    # PyOD takes no gaps, its PCA divides by each variance, and distances need one scale.
    prepare = make_pipeline(SimpleImputer(), VarianceThreshold(), StandardScaler())
    model = getattr(import_module(f"pyod.models.{detector.lower()}"), detector)(
        contamination=contamination
    )
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    model.fit(prepare.fit_transform(_readings(train, tags)))
    return lambda frame: model.predict(prepare.transform(_readings(frame, tags))) > 0


def _fit_efd(python: str, train: pl.DataFrame) -> Flagger:
    tags = train.drop("time").columns

    def ask(frame: pl.DataFrame, model: int | None):
        worker = _efd_worker(python)
        # Plain lists, because the two environments may not share a version of numpy.
        time, rows = frame["time"].dt.epoch("us").to_list(), _readings(frame, tags).tolist()
        pickle.dump((model, tags, time, rows), worker.stdin)
        worker.stdin.flush()
        try:
            return pickle.load(worker.stdout)
        except EOFError:
            raise RuntimeError(f"{EFD} stopped. Its own message is above.") from None

    model = ask(train, None)
    return lambda frame: np.array(ask(frame, model), bool)


@cache
def _efd_worker(python: str) -> subprocess.Popen:
    """One process serves every fit, since TensorFlow takes seconds to start."""
    command = [python, "-I", str(Path(__file__).with_name("efd_worker.py"))]
    worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    atexit.register(worker.communicate)
    return worker
