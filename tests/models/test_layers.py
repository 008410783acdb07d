"""The networks' arithmetic, against hand-worked values and against the other array library."""

import jax
import numpy as np
import pytest

from forewarn.models import cae, descent, layers, sdsae
from forewarn.models.cnn import Cnn
from forewarn.models.feedforward import Bp, DeepBp, Mlp
from forewarn.models.recurrent import Gru, Lstm


def layer(matrix, bias=0.0):
    matrix = np.array(matrix, float)
    return {"matrix": matrix, "bias": bias + np.zeros(matrix.shape[1])}


def signal(*values):
    return np.array(values, float)[None, :, None]


def test_divergence_matches_hand_worked_values():
    # 0.05 ln(0.05 / 0.5) + 0.95 ln(0.95 / 0.5) = -0.115129 + 0.609761
    found = sdsae.divergence(0.05, np.array([0.5, 0.05]))
    assert found == pytest.approx([0.494632, 0], abs=1e-6)


def test_sparse_loss_matches_a_hand_worked_case():
    weights = {"encoder": layer([[np.log(3)], [0]]), "decoder": layer([[2, -4]], bias=1.0)}
    x, noise = np.array([[2.0, 0], [0, 1]]), np.array([[-1.0, 0], [0, 0]])
    # Codes sigmoid(ln 3) = 0.75 and 0.5 decode to (2.5, -2) and (2, -1); against the clean rows
    # the squared errors are 4.25 and 8. The weights' squares sum to 1.206949 + 20. The mean code
    # 0.625 has KL = 0.05 ln 0.08 + 0.95 ln(0.95 / 0.375) = 0.756773.
    wanted = 6.125 + 0.001 * 21.206949 + 4 * 0.756773
    found = sdsae.sparse_loss(weights, x, noise, np.array([0.001, 4, 0.05]))
    assert found == pytest.approx(wanted, abs=1e-5)


def test_convolutions_match_hand_worked_values():
    kernel, x = layer([[1], [10], [100]]), signal(0, 0, 1, 0, 2)
    assert layers.convolve(kernel, x).ravel().tolist() == [0, 100, 10, 201, 220]
    # A transposed convolution stamps its kernel round each step.
    assert layers.convolve_transposed(kernel, x).ravel().tolist() == [0, 1, 10, 102, 20]


def test_pooling_and_upsampling():
    assert layers.upsample(layers.pool(signal(1, 5, -2, -3))).ravel().tolist() == [5, 5, -2, -2]


def test_reconstruction_loss_matches_a_hand_worked_case():
    passing = layer([[0], [1], [0]])
    weights = {
        "encoder": [{**passing, "gain": np.array([2.0]), "bias": np.array([1.0])}],
        "code": layer([[1]]),
        "decoder": [passing],
        "output": layer([[1]]),
    }
    # Normalised, (1, 1, 5, 5) is (-1, -1, 1, 1); gain and bias make (-1, -1, 3, 3), and the
    # rectifier (0, 0, 3, 3). The errors are 1, 1, 2 and 2.
    assert cae.reconstruction_loss(weights, signal(1, 1, 5, 5)) == pytest.approx(2.5, abs=1e-4)


def test_the_autoencoder_has_the_layers_of_table_3():
    weights = cae.new(np.random.default_rng(0), tags=10, depth=2, hidden=16)
    parts = [*weights["encoder"], weights["code"], *weights["decoder"], weights["output"]]
    assert [len(part["bias"]) for part in parts] == [16, 32, 16, 32, 16, 10]


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
def test_a_settled_autoencoder_treats_one_window_as_it_did_in_the_batch(depth):
    rng = np.random.default_rng(0)
    weights, x = cae.new(rng, 3, depth, 16), rng.normal(size=(20, 16, 3))
    alone = cae.reconstruct(cae.settle(weights, x), x[:1])
    np.testing.assert_allclose(alone, cae.reconstruct(weights, x)[:1], atol=1e-10)


def test_recurrent_cells_match_hand_worked_values():
    odds, half, one = np.log(3), np.arctanh(0.5), np.ones((1, 1))
    # Gates of 0.75 (admit), 0.25 (retain) and 0.5 (show), on news of 0.5.
    weights = {"input": layer([[odds, 0, half, 0]]), "loop": layer([[0, -odds, 0, 0]])}
    output, memory = Lstm.cell(weights, (one, 2 * one), one)
    assert (memory.item(), output.item()) == pytest.approx((0.875, 0.5 * np.tanh(0.875)))
    # A reset of 0.5 halves the loop's drive, and 0.75 of the state is retained.
    weights = {"input": layer([[0, odds, 0]]), "loop": layer([[0, 0, 2 * half]])}
    assert Gru.cell(weights, (one,), one)[0].item() == pytest.approx(0.875)


@pytest.mark.parametrize("network", [Bp, DeepBp, Mlp, Cnn, Lstm, Gru])
def test_a_network_scores_in_numpy_as_it_trains_in_jax(network):
    rng = np.random.default_rng(0)
    weights = network.new(rng, 3, {**network.defaults, "window": 5})
    x = rng.normal(size=(4, 5, 3))
    trained = jax.jit(network.forward)(weights, x)
    np.testing.assert_allclose(network.forward(weights, x), trained, atol=1e-5)


def distance(weights, goal):
    return ((weights["at"] - goal) ** 2).sum()


def test_the_loop_reaches_the_minimum_or_keeps_what_the_judge_prefers():
    def descend(judge=None):
        def batches(count):
            return (np.full((count, 1), 3, np.float32),)

        return descent.minimise(distance, {"at": np.zeros(1)}, batches, 1000, 0.02, judge)["at"]

    assert descend() == pytest.approx(3, abs=0.01)
    assert 0 < descend(lambda weights: weights["at"].item()) < 2.5
