"""Unit vectors at a sixth of their size: a sign bit and a 4-bit number for each dimension.

What all the vectors share is taken off first, and the rest is turned at random, so that every
dimension says as much as any other, whatever the model.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import simsimd
from numpy.typing import NDArray

from search.encoders.spec import Vectors

# With fewer bits than this, the nearest by sign are too often not the nearest.
LEAST_WIDTH = 384


class Codes(NamedTuple):
    signs: NDArray[np.uint8]  # Those that every search reads.
    other_signs: NDArray[np.uint8]
    nibbles: NDArray[np.int8]  # The first half of the dimensions in the high four bits.
    steps: Vectors
    offsets: Vectors  # Each vector's product with the centre.


@dataclass(frozen=True, eq=False)
class Coder:
    centre: Vectors

    @property
    def width(self) -> int:
        return max(LEAST_WIDTH, len(self.centre) + -len(self.centre) % 64)

    def encode(self, vectors: Vectors) -> Codes:
        turned = self.turned(vectors)
        steps = np.abs(turned).max(axis=1).clip(1e-9) / np.float32(8)
        high, low = np.hsplit(np.floor(turned / steps[:, None]).clip(-8, 7).astype(np.int8), 2)
        offsets = np.einsum("ij,j->i", vectors, self.centre)
        return Codes(*_signs(turned), high * 16 + (low + 8), steps, offsets)

    def turned(self, vectors: Vectors) -> Vectors:
        from scipy.fft import dct

        turned: Vectors = dct((vectors - self.centre) * self._flips, n=self.width, norm="ortho")
        return turned

    @cached_property
    def _flips(self) -> Vectors:
        # RandomState's stream never changes, and saved codes depend on it.
        return np.random.RandomState(0).choice([-1, 1], len(self.centre)).astype(np.float32)


class Probe:
    """One query, ready to meet codes."""

    def __init__(self, coder: Coder, query: Vectors) -> None:
        self.query = query
        turned = coder.turned(query)
        self.signs, self.other_signs = _signs(turned[None])
        self._step = max(float(np.abs(turned).max()), 1e-9) / 119
        high, low = turned.reshape(2, 1, -1) / self._step
        # A whole byte counts its low four bits too, which the second product makes up for.
        self._for_byte = np.rint(high).astype(np.int8)
        self._for_low = np.rint(low - self._for_byte / 16).astype(np.int8)
        self._constant = float(0.5 * high.sum() - 7.5 * (self._for_low + self._for_byte / 16).sum())
        self._shared = float((query - coder.centre) @ coder.centre)
        self._length = float(np.linalg.norm(turned))

    def cosines(self, nibbles: NDArray[np.int8], steps: Vectors, offsets: Vectors) -> Vectors:
        products = _dot(self._for_byte, nibbles) / 16 + _dot(self._for_low, nibbles & 15)
        cosines: Any = (products + self._constant) * self._step * steps + offsets + self._shared
        return np.asarray(cosines, np.float32)

    def deviation(self, step: float) -> float:
        """Of the error in `cosines`, for a row with this step."""
        return float(1.05 * step * self._length / 12**0.5 + 1e-6)


def distances(own: NDArray[np.uint8], rows: NDArray[np.uint8]) -> NDArray[np.int32]:
    """In how many signs each row differs."""
    import faiss

    found = np.empty(len(rows), np.int32)
    first, others, out = map(faiss.swig_ptr, [own, rows, found])
    faiss.hammings(first, others, 1, len(rows), own.size, out)
    return found


def _signs(turned: Vectors) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    # faiss compares these two lengths three times as fast as others.
    first = 256 if turned.shape[1] <= 512 else 512
    return np.packbits(turned[:, :first] > 0, axis=1), np.packbits(turned[:, first:] > 0, axis=1)


def _dot(query: NDArray[np.int8], rows: NDArray[Any]) -> Vectors:
    return np.asarray(simsimd.cdist(query, rows, "dot", out_dtype="float32")).reshape(-1)
