"""The file format of monitors and stream states: JSON and arrays, versioned and checksummed.

    MAGIC | version (uint32) | JSON length (uint64) | JSON | array bytes | SHA-256 of all before

Integers are little-endian. Loading runs no code from the file.
"""

import hashlib
import json
import math
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from forewarn.arrays import Saved
from forewarn.errors import ModelFileError

MAGIC = b"FOREWARN"
VERSION = 2
LARGEST = 2**30

_HEAD = struct.Struct("<8sIQ")
_ARRAY = "\0array"
"""The key of an array's entry. No tag name can be mistaken for it."""
_DIGEST = hashlib.sha256().digest_size


def pack(saved: Saved) -> bytes:
    body = bytearray()

    def entry(value: object) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        array = np.asarray(value)
        if not _is_numeric(array.dtype):
            raise TypeError(f"Cannot store {type(value).__name__}")
        array = array.astype(array.dtype.newbyteorder("<"), copy=False)
        place = len(body)
        body.extend(array.tobytes())
        return {_ARRAY: [dtype_to_descr(array.dtype), array.shape, place]}

    text = json.dumps(saved, default=entry, separators=(",", ":")).encode()
    content = _HEAD.pack(MAGIC, VERSION, len(text)) + text + body
    return content + hashlib.sha256(content).digest()


def unpack(packed: bytes, source: str) -> Saved:
    """The content of `packed`. `source` names it in messages."""
    if not packed.startswith(MAGIC) or len(packed) < _HEAD.size + _DIGEST:
        raise ModelFileError(
            f"{source} is not a forewarn monitor, or is damaged. Give a file that `fit` saved."
        )
    _, version, length = _HEAD.unpack_from(packed)
    content = memoryview(packed)[:-_DIGEST]
    intact = hashlib.sha256(content).digest() == packed[-_DIGEST:]
    if version > VERSION:
        raise ModelFileError(
            f"{source} comes from a newer forewarn (format {version}; this one reads up to "
            f"{VERSION}){'' if intact else ', or is damaged'}. Upgrade forewarn, or fit again."
        )
    if not intact:
        raise damaged(source, "its checksum does not match")
    body = content[_HEAD.size + length :]

    def array(entry: dict[str, Any]) -> Any:
        if _ARRAY not in entry:
            return entry
        described, shape, place = entry[_ARRAY]
        if not _is_numeric(dtype := descr_to_dtype(described)):
            raise ValueError("an array is not numeric")
        return np.frombuffer(body, dtype, math.prod(shape), place).reshape(shape).copy()

    try:
        return dict(json.loads(bytes(content[_HEAD.size :][:length]), object_hook=array))
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise damaged(source, "its content cannot be read") from error


def format_of(packed: bytes) -> int:
    """The version of what `unpack` has accepted."""
    return int(_HEAD.unpack_from(packed)[1])


def fingerprint_of(packed: bytes) -> str:
    """The end of the checksum: equal only for equal content."""
    return packed[-16:].hex()


def _is_numeric(dtype: np.dtype[Any]) -> bool:
    """Plain numbers, or records of them."""
    if dtype.names:
        return all(_is_numeric(dtype[name].base) for name in dtype.names)
    return dtype.kind in "biuf"


def read_packed(path: Path) -> bytes:
    try:
        if path.stat().st_size > LARGEST:
            raise ModelFileError(f"{path} is over 1 GiB, so it is not a forewarn monitor.")
        return path.read_bytes()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ModelFileError(f"Cannot open {path}: {reason}. Check the path.") from error


def damaged(source: str, sign: str) -> ModelFileError:
    return ModelFileError(f"{source} is damaged: {sign}. Restore it from a copy, or fit again.")
