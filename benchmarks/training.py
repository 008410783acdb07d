"""Times the training of SDSAE-BP and the CAE beside eager PyTorch, and at the papers' data sizes.

    pip install torch
    python benchmarks/training.py [--share 0.1] [--skip-sizes]

Both sides get the same rows, network, batch size, number of steps, optimiser and learning rates.
forewarn's time also holds its sampling and its checks on held-out rows; PyTorch's does not.
PyTorch runs on one thread or on all, whichever a short trial finds faster.
"""

import argparse
import os
import time
from dataclasses import replace

import numpy as np
import torch
from torch import nn

import forewarn
from forewarn.arrays import DAY, MINUTE, SECOND
from forewarn.models import windows
from forewarn.models.base import Training
from forewarn.models.cae import Cae
from forewarn.models.descent import learning_rates
from forewarn.models.network import EPOCH, INPUT_SPREAD
from forewarn.models.sdsae import SdsaeBp
from forewarn.simulation.plants import simulate
from forewarn.threads import one_blas_thread

PAPER_SIZES = {"sdsae-bp": ("heater", 4_100_000), "cae-hig": ("turbine", 491_211)}


def timed(work):
    """(result, wall seconds, processor seconds)."""
    wall, processor = time.perf_counter(), time.process_time()
    result = work()
    return result, time.perf_counter() - wall, time.process_time() - processor


def training_on(plant, tags):
    """Two weeks of the plant's last `tags` tags, of which the very last is the target."""
    recording = simulate(plant, days=14).recording
    names = recording.tags[-tags:]
    rows = next(recording.chunks(names, recording.rows))
    return Training(
        tags=names,
        targets=(tags - 1,),
        inputs=np.arange(tags)[None] < tags - 1,
        derived=np.zeros(tags, bool),
        mean=rows.values.mean(axis=1),
        scale=rows.values.std(axis=1),
        rows=len(rows),
        step=MINUTE,
        chunks=lambda: iter([rows]),
        sample=rows,
        explained=np.zeros(1, bool),
    )


def descend(network, loss, rows, epochs, settings):
    optimiser = torch.optim.Adam(network.parameters())
    for rate in learning_rates(epochs * EPOCH, settings["learning_rate"]).tolist():
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        loss(torch.randint(rows, (settings["batch"],))).backward()
        optimiser.step()


def standard(x):
    return (x - x.mean(0)) / x.std(0)


def torch_codes(x, hidden, epochs, settings):
    encoder, decoder = nn.Linear(x.shape[1], hidden), nn.Linear(hidden, x.shape[1])
    rho = settings["sparsity"]

    def loss(rows):
        clean = x[rows]
        code = torch.sigmoid(encoder(clean + settings["corruption"] * torch.randn_like(clean)))
        active = code.mean(0)
        divergence = rho * torch.log(rho / active) + (1 - rho) * torch.log((1 - rho) / (1 - active))
        return (
            (decoder(code) - clean).square().sum() / len(clean)
            + settings["l2"] * (encoder.weight.square().sum() + decoder.weight.square().sum())
            + settings["sparsity_weight"] * divergence.sum()
        )

    descend(nn.ModuleList([encoder, decoder]), loss, len(x), epochs, settings)
    return torch.sigmoid(encoder(x)).detach()


def torch_sdsae(sample, settings):
    x, y = sample[:, 0, :-1], sample[:, 0, -1:]
    for stage in ("first", "second"):
        hidden, epochs = settings[f"{stage}_hidden"], settings[f"{stage}_epochs"]
        x = torch_codes(standard(x), hidden, epochs, settings)
    x, hidden = INPUT_SPREAD * standard(x), settings["hidden"]
    head = nn.Sequential(nn.Linear(x.shape[1], hidden), nn.Tanh(), nn.Linear(hidden, 1))

    def loss(rows):
        return nn.functional.mse_loss(head(x[rows]), y[rows])

    descend(head, loss, len(x), settings["epochs"], settings)
    return (y - head(x)).std().item()


def torch_cae(sample, settings):
    x, tags, hidden = sample.transpose(1, 2).contiguous(), sample.shape[2], settings["hidden"]

    def down(channels, filters):
        convolution = nn.Conv1d(channels, filters, 3, padding=1, padding_mode="replicate")
        return convolution, nn.BatchNorm1d(filters), nn.ReLU(), nn.MaxPool1d(2)

    def up(channels, filters):
        convolution = nn.ConvTranspose1d(channels, filters, 3, padding=1)
        return nn.Upsample(scale_factor=2), convolution, nn.BatchNorm1d(filters), nn.ReLU()

    encoder = (*down(tags, 16), *down(16, 32), nn.Conv1d(32, hidden, 1))
    network = nn.Sequential(*encoder, *up(hidden, 32), *up(32, 16), nn.Conv1d(16, tags, 1))

    def loss(rows):
        batch = x[rows]
        return nn.functional.mse_loss(network(batch), batch)

    descend(network, loss, len(x), settings["epochs"], settings)
    return (x - network.eval()(x))[:, -1, -1].std().item()


def side_by_side(name, model, peer, training, share):
    settings = {
        key: max(round(value * share), 1) if key.endswith("epochs") else value
        for key, value in model.defaults.items()
    }
    with one_blas_thread():  # as `forewarn.fit` does
        _, first, _ = timed(lambda: model.fit(replace(training, seed=1), settings))
        fitted, wall, processor = timed(lambda: model.fit(training, settings))
    sigma = next(fitted.replay(training))[1].statistics.std()
    sample = torch.tensor(windows.sample(training, settings.get("window", 1)), dtype=torch.float32)
    torch.manual_seed(0)
    brief = {key: 1 if key.endswith("epochs") else value for key, value in settings.items()}
    peer(sample, brief)

    def trial(threads):
        torch.set_num_threads(threads)
        return timed(lambda: peer(sample, brief))[1]

    torch.set_num_threads(min((1, os.cpu_count()), key=trial))
    peer_sigma, peer_wall, peer_processor = timed(lambda: peer(sample, settings))
    steps = EPOCH * sum(value for key, value in settings.items() if key.endswith("epochs"))
    print(
        f"{name}, {steps:,} steps of {settings['batch']}\n"
        f"  forewarn {wall:6.2f} s ({processor:.2f} s of CPU), sigma {sigma:.3f} K; "
        f"first run, which compiles, {first:.2f} s\n"
        f"  PyTorch  {peer_wall:6.2f} s ({peer_processor:.2f} s of CPU), "
        f"sigma {peer_sigma * training.scale[-1]:.3f} K\n"
        f"  {peer_wall / wall:.1f} times faster; {peer_wall / first:.1f} with compilation"
    )
    return {"seconds": wall, "first": first, "peer": peer_wall}


def at_paper_size(method, plant, rows):
    run = simulate(plant, days=rows * SECOND / DAY, step=SECOND)
    _, wall, processor = timed(lambda: forewarn.fit(run.recording, run.target, method=method))
    print(f"{method} fits {len(run.recording):,} rows in {wall:.1f} s ({processor:.1f} s of CPU)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1.0, help="of the default epochs")
    parser.add_argument("--skip-sizes", action="store_true", help="only compare with PyTorch")
    options = parser.parse_args()
    side_by_side("SDSAE-BP", SdsaeBp, torch_sdsae, training_on("heater", 11), options.share)
    side_by_side("CAE", Cae, torch_cae, training_on("turbine", 10), options.share)
    if not options.skip_sizes:
        for method, (plant, rows) in PAPER_SIZES.items():
            at_paper_size(method, plant, rows)


if __name__ == "__main__":
    main()
