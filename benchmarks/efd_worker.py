"""Runs EnergyFaultDetector's quick start for peers.py, in that library's own environment.

A request is (model, tags, stamps, rows). With no model it fits one and answers its number;
with one it answers a flag per row.
"""

import logging
import os
import pickle
import sys
from tempfile import TemporaryDirectory


def serve(requests, answers, folder):
    import keras
    import pandas as pd
    from energy_fault_detector import FaultDetector
    from energy_fault_detector.config import generate_quickstart_config

    logging.disable(logging.INFO)
    detectors = []
    while requests.peek(1):
        model, tags, time, rows = pickle.load(requests)
        frame = pd.DataFrame(rows, pd.to_datetime(time, unit="us"), tags)
        if model is None:
            keras.utils.set_random_seed(0)
            detector = FaultDetector(config=generate_quickstart_config(), model_directory=folder)
            detector.fit(frame, normal_index=pd.Series(True, frame.index), save_models=False)
            detectors.append(detector)
            answer = len(detectors) - 1
        else:
            flags = detectors[model].predict(frame).predicted_anomalies
            answer = flags.loc[frame.index].to_numpy().ravel().tolist()
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Keras prints its progress, which must stay out of the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    with TemporaryDirectory() as folder:
        serve(sys.stdin.buffer, answers, folder)
