import pickle
import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from machines import changed, machine
from polars.testing import assert_frame_equal

import forewarn
from forewarn.monitor.model_file import from_bytes
from forewarn.monitor.storage import VERSION, pack, unpack

DATA = changed(machine(900), "outlet", 700, add=3)


@pytest.fixture(scope="module")
def monitor():
    return forewarn.fit(DATA[:600], "outlet")


@pytest.fixture(scope="module")
def packed(monitor):
    return pack(monitor.learned.saved())


def test_a_loaded_monitor_scores_the_same_and_saves_the_same(monitor, packed, tmp_path):
    monitor.save(tmp_path / "new folder" / "a.fw")
    loaded = forewarn.load(tmp_path / "new folder" / "a.fw")
    assert_frame_equal(loaded.score(DATA).samples, monitor.score(DATA).samples)
    assert pack(loaded.learned.saved()) == packed


def test_a_failed_save_keeps_the_old_file(monitor, tmp_path, monkeypatch):
    def disk_full(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "a.fw").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", disk_full)
    with pytest.raises(forewarn.ForewarnError, match="No space left"):
        monitor.save(tmp_path / "a.fw")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_newer_foreign_and_absent_files_are_refused(packed, tmp_path):
    with pytest.raises(forewarn.ModelFileError, match="newer forewarn"):
        from_bytes(packed[:8] + struct.pack("<I", VERSION + 1) + packed[12:], "a.fw")
    for foreign in (b"", b"time,a\n" * 20, pickle.dumps(list(range(99)))):
        with pytest.raises(forewarn.ModelFileError, match="not a forewarn monitor"):
            from_bytes(foreign, "a.fw")
    for path in (tmp_path, tmp_path / "absent.fw"):
        with pytest.raises(forewarn.ModelFileError, match="Cannot open"):
            forewarn.load(path)


def test_any_changed_byte_or_cut_is_refused(packed):
    for place in [*range(24), *np.random.default_rng(0).integers(len(packed), size=200)]:
        flipped = packed[:place] + bytes([packed[place] ^ 1]) + packed[place + 1 :]
        for damaged in (flipped, packed[:place]):
            with pytest.raises(forewarn.ModelFileError):
                from_bytes(damaged, "a.fw")


def holders(tree):
    for key, value in tree.items():
        yield tree, key
        if isinstance(value, dict):
            yield from holders(value)


def test_a_missing_part_under_a_right_checksum_is_refused(packed):
    saved = unpack(packed, "a.fw")
    for part in saved:
        with pytest.raises(forewarn.ModelFileError, match="whole monitor"):
            from_bytes(pack({key: value for key, value in saved.items() if key != part}), "a.fw")


def test_arrays_that_compiled_loops_read_must_have_the_right_size(packed):
    saved, accepted = unpack(packed, "a.fw"), set()
    for holder, key in holders(saved):
        if isinstance(array := holder[key], np.ndarray):
            holder[key] = array[..., 1:]
            with suppress(forewarn.ModelFileError):
                from_bytes(pack(saved), "a.fw")
                accepted.add(key)
            holder[key] = array
    read_only_by_numpy = {"inputs", "penalties", "grams", "guessed", "conditions"}
    assert accepted <= read_only_by_numpy | {"covariances", "curves", "limits", "usual"}
