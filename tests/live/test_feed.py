import numpy as np
import pytest

from forewarn.live.feed import Feed
from forewarn.live.readings import READING
from forewarn.monitor.storage import pack, unpack

NAN = float("nan")


class Run:
    """A feed of two tags with a row every 10 units, whose memory is saved after every push."""

    def __init__(self, longest_gap=1000, averaged=False):
        self.feed = Feed(("a", "b"), 10, 15, longest_gap, averaged)
        self.memory = self.feed.start()

    def push(self, *readings):
        rows = self.feed.push(self.memory, np.array(list(readings), READING))
        self.memory = unpack(pack(self.memory), "memory")
        if rows is None:
            return {}
        values = np.where(np.isnan(rows.values), None, rows.values).T.tolist()
        return dict(zip(rows.time.tolist(), values, strict=True))

    def both(self, *stamps):
        return self.push(*((tag, stamp, stamp) for stamp in stamps for tag in (0, 1)))

    @property
    def counts(self):
        return {name: count for name, count in self.feed.counts(self.memory).items() if count}


def test_a_row_is_complete_once_every_tag_has_reached_it():
    run = Run()
    assert run.push((0, 10, 1)) == {}
    assert run.push((1, 10, 2)) == {10: [1, 2]}


def test_a_row_waits_for_a_tag_no_longer_than_the_lateness():
    run = Run()
    run.both(10)
    assert run.push((0, 20, 1), (0, 30, 2)) == {}
    assert run.push((0, 35, 3)) == {20: [1, 10]}


def test_a_tag_that_is_left_out_is_held_for_the_longest_gap_only():
    run = Run(longest_gap=10)
    run.both(10)
    assert run.push((0, 20, 1), (0, 30, 2), (0, 50, 3)) == {20: [1, 10], 30: [2, None]}


def test_the_later_of_two_repeats_wins_until_the_row_is_scored():
    run = Run()
    run.push((0, 10, 1))
    run.push((0, 10, 5))
    assert run.push((1, 10, 2)) == {10: [5, 2]}
    assert run.push((0, 10, 9), (1, 10, 9)) == {}
    assert run.both(20) == {20: [20, 20]}
    assert run.counts == {"repeated": 3}


def test_a_late_reading_serves_from_the_next_row_and_an_older_one_is_dropped():
    run = Run()
    run.both(10)
    assert run.push((0, 20, 1), (0, 40, 2)) == {20: [1, 10]}
    assert run.push((1, 18, 7), (0, 12, 99)) == {}
    assert run.push((0, 60, 3)) == {40: [2, 7]}
    assert run.counts == {"late": 1, "out_of_order": 1}


def test_a_bad_reading_is_not_held_over():
    run = Run()
    run.both(10)
    assert run.push((0, 20, 1), (1, 20, NAN)) == {20: [1, None]}
    assert run.counts == {"bad": 1}


def test_one_reading_from_the_future_stalls_nothing():
    run = Run()
    run.both(10)
    assert run.both(10**12) == {}
    assert run.both(20) == {20: [20, 20]}
    assert run.both(30, 10**9, 40) == {30: [30, 30], 40: [40, 40]}
    assert run.both(50) == {50: [50, 50]}
    assert run.counts == {"future": 4}


def test_a_real_gap_is_believed_after_three_rows_and_gets_no_rows():
    run = Run()
    run.both(10)
    assert run.both(9000) == run.both(9010) == {}
    assert list(run.both(9020)) == [9000, 9010, 9020]


def test_a_feed_slower_than_the_monitor_loses_no_row():
    run = Run()
    found = [time for stamp in range(0, 3000, 150) for time in run.both(stamp)]
    assert found == list(range(0, 2700, 150))


def test_rows_are_means_for_a_monitor_of_means():
    run = Run(averaged=True)
    assert run.both(2, 6) == {}
    assert run.both(10, 14) == {10: [6, 6]}


@pytest.mark.parametrize("stamps", [lambda n: 25, lambda n: 10, lambda n: -n, lambda n: 10**9])
def test_a_stuck_sender_does_not_grow_the_memory(stamps):
    run = Run()
    run.both(10)
    for count in range(100):
        run.both(stamps(count))
    assert len(run.memory["waiting"]) + len(run.memory["ahead"]) <= 2 * READING.itemsize


@pytest.mark.parametrize("seed", range(20))
def test_sending_the_last_deliveries_again_changes_no_row(seed):
    random = np.random.default_rng(seed)
    stamps = np.cumsum(random.choice([3, 10, 10, 10, 500], 120)) + random.integers(-12, 1, 120)
    stamps[random.integers(5, 120)] = 10**10
    readings = [(random.integers(2), stamp, float(stamp)) for stamp in stamps]
    deliveries = [readings[first : first + 3] for first in range(0, 120, 3)]
    once, twice, wanted, found = Run(), Run(), {}, {}
    for number, delivery in enumerate(deliveries):
        wanted |= once.push(*delivery)
        found |= twice.push(*delivery)
        for again in deliveries[max(number + 1 - random.integers(4), 0) : number + 1]:
            found |= twice.push(*again)
    assert len(wanted) > 30
    assert found == wanted
