"""Fits the detector's stages to a trained model."""

from typing import NamedTuple

import numpy as np

from forewarn.arrays import Flags, Floats, Integers
from forewarn.detection import limits, settings
from forewarn.detection.baseline_chart import BaselineChart
from forewarn.detection.conditions import Conditions
from forewarn.detection.dead_sensors import DeadSensors
from forewarn.detection.recent_chart import RecentChart
from forewarn.detection.rule import Calibration, Rule
from forewarn.detection.tracking import Tracker
from forewarn.diagnosis.gauges import Gauges
from forewarn.models.base import Model, Training
from forewarn.monitor.cleaning import Cleaner
from forewarn.monitor.methods import RULES
from forewarn.monitor.request import Request
from forewarn.monitor.sampling import few_runs


class Detector(NamedTuple):
    dead_sensors: DeadSensors
    conditions: Conditions
    rule: Rule
    recent: RecentChart | None
    tracker: Tracker


def calibrate(
    model: Model, training: Training, cleaner: Cleaner, gauges: Gauges, request: Request
) -> Detector:
    count, interval = len(model.statistics), training.step
    owners = np.array([each.target or 0 for each in model.statistics])
    residual = np.array([each.target is not None for each in model.statistics])
    own = np.where(residual, np.array(training.targets)[owners], -1)
    conditions = _conditions(model, training, cleaner, owners, own)
    calibration = Calibration(
        model.statistics,
        lambda: model.replay(training),
        training.rows,
        interval,
        request.false_events_per_month,
        np.where(residual, (conditions.high - conditions.low)[own], np.inf),
        np.where(residual, gauges.residual_limits()[owners], np.inf),
    )
    rule, recent = RULES[request.method.rule].fit(calibration), None
    if request.largest_shifts and residual.all():
        most = np.array([request.largest_shifts.get(training.tags[at], np.inf) for at in own])
        shifts = np.array([rule.reach(at).shift for at in owners])  # of each target's main view
        rule = rule.narrowed(np.minimum(most / shifts, 1.0))
    if isinstance(rule, BaselineChart) and residual.all():
        recent = RecentChart.beside(rule, limits.sigmas(calibration), calibration.ranges)
    tracker = Tracker.beside(rule, count, min(count, len(training.targets)), interval)
    matters = _matters(cleaner, training, conditions.slopes / tracker.units, residual)
    watched = np.isin(range(len(cleaner.reads)), training.targets)
    return Detector(DeadSensors.of(matters, watched, interval), conditions, rule, recent, tracker)


def _conditions(
    model: Model, training: Training, cleaner: Cleaner, owners: Integers, own: Integers
) -> Conditions:
    sample, tags = few_runs(training.sample), len(cleaner.tags)
    statistics = model.step(model.start(), sample).statistics
    predicted = np.where(own[:, None] >= 0, sample.values[own] - statistics, 0.0)
    inputs = training.inputs[:, :tags].copy()
    for quantity, used in zip(cleaner.quantities, training.inputs.T[tags:], strict=True):
        inputs[used] |= np.isin(cleaner.tags, quantity.sources)
    return Conditions.fit(
        training,
        sample.values[:tags],
        predicted,
        own,
        inputs[owners],
        cleaner.screen.operation.signs["load"][:tags] > 0,
    )


def _matters(cleaner: Cleaner, training: Training, slopes: Floats, residual: Flags) -> Flags:
    """Per tag read: whether a prediction or the running rule needs it."""
    tags, asset = len(cleaner.tags), cleaner.asset
    pull = np.abs(slopes).max(axis=1) * training.scale[:tags]
    matters = np.ones(len(cleaner.reads), bool)
    matters[:tags] = (pull > settings.LEAST_PULL) | (not residual.all())
    if asset and asset.running:
        matters[cleaner.reads.index(asset.running.tag)] = True
    return matters
