"""What an emulator records of a call: the code that it enters, and the addresses that it touches."""

import ctypes
import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_SAMPLE_COUNT = 2048


class Scope(enum.IntFlag):
    CODE = 1
    RAM = 2
    FLASH = 4


class EventKind(enum.IntEnum):
    ENTERED = 0
    LOADED = 1
    STORED = 2


class Sample(NamedTuple):
    """An event, with the hash of all up to it. Its origin is the block before it, or the instruction that made it."""

    hash: int
    kind: EventKind
    address: int
    origin: int
    origin_size: int


class Sampling(NamedTuple):
    """After `skipped` events, keep the last of every `stride`. A stride of zero keeps none."""

    skipped: int = 0
    stride: int = 0


class TraceState(ctypes.Structure):
    """The structure of trace.h."""

    _fields_ = (
        *((name, ctypes.c_uint64) for name in ("scope", "hash", "events", "next_sample", "stride", "taken")),
        ("raw_samples", ctypes.c_uint64 * 3 * _SAMPLE_COUNT),
    )

    @classmethod
    def starting(cls, scope: Scope, sampling: Sampling) -> "TraceState":
        return cls(scope, 1, 0, sum(sampling), sampling.stride, 0)

    def samples(self) -> list[Sample]:
        return [
            Sample(digest, EventKind(event >> 60), event & 0xFFFFFFFF, origin & 0xFFFFFFFF, origin >> 32)
            for digest, event, origin in self.raw_samples[: self.taken]
        ]


@dataclass(frozen=True)
class Trace:
    hash: int
    events: int
    # Makes the same call again, while its emulator is open.
    replay: Callable[[Sampling], Sequence[Sample]] = field(compare=False, repr=False)


def first_difference(one: Trace, other: Trace) -> tuple[Sample, Sample] | None:
    """Narrows it down by replaying both, so that no trace is ever held whole. None if one only ends sooner."""
    skipped, span = 0, min(one.events, other.events)
    while True:
        sampling = Sampling(skipped, -(-span // _SAMPLE_COUNT))
        pairs = list(zip(one.replay(sampling), other.replay(sampling), strict=False))
        alike = next((index for index, (a, b) in enumerate(pairs) if a.hash != b.hash), len(pairs))
        if sampling.stride <= 1:
            return pairs[alike] if alike < len(pairs) else None
        skipped, span = skipped + alike * sampling.stride, sampling.stride
