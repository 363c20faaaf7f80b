"""One case: restride, the copies and the peers on the same arrays, with every result checked."""

from functools import partial

import numpy as np

from . import peer_numpy
from .cases import Array, Arrays, Case, Row, make_inputs
from .native import open_job
from .spelling import Peer
from .timing import Timer, race_with_copies, sample, settle, timer

NUMPY_ONLY: dict[str, Peer] = {"NumPy": peer_numpy.spellings}
FINALISTS = 1.5  # a spelling that is this much slower than the best peer's is timed only once


def start_peers(threads: int) -> tuple[dict[str, Peer], dict[str, str]]:
    """Every peer, and the versions of their packages."""
    from . import peer_jax, peer_mkl, peer_numexpr, peer_onednn, peer_onnx, peer_opencv, peer_torch

    versions = {
        "PyTorch": peer_torch.start(threads),
        "JAX": peer_jax.start(),
        "ONNX Runtime": peer_onnx.version(),
        "oneDNN": peer_onednn.version(),
        "MKL": peer_mkl.start(threads),
        "numexpr": peer_numexpr.start(threads),
        "OpenCV": peer_opencv.start(threads),
    }
    peers: dict[str, Peer] = {
        "PyTorch": peer_torch.eager,
        "torch.compile": peer_torch.compiled,
        "JAX": peer_jax.spellings,
        "ONNX Runtime": partial(peer_onnx.spellings, threads),
        "oneDNN": peer_onednn.spellings,
        "MKL": peer_mkl.spellings,
        "numexpr": peer_numexpr.spellings,
        "OpenCV": peer_opencv.spellings,
    }
    return NUMPY_ONLY | peers, versions


def _bits(array: Array) -> Array:
    flat = array.reshape(-1).view(np.uint8)
    return flat.view(np.uint64) if flat.size % 8 == 0 else flat


def same_bits(a: Array, b: Array) -> bool:
    return np.array_equal(_bits(a), _bits(b))


class Referee:
    """Knows the right answer, and leaves no earlier result for a contender to pass off."""

    def __init__(self, case: Case, inputs: Arrays, out: Array):
        self.expected = np.array(peer_numpy.answer(case, inputs), order="C")
        self.out = out
        self.before = out.copy() if case.in_place else None
        self.is_computed = case.family == "computed"

    def reset(self) -> None:
        if self.before is None:
            self.out.reshape(-1).view(np.uint8).fill(0xA5)
        else:
            self.out[...] = self.before

    def accepts(self, result: object) -> bool:
        """A peer's arithmetic may round otherwise: most fuse or reorder it."""
        array = np.asarray(result)
        if not array.flags.c_contiguous or array.nbytes != self.expected.nbytes:
            return False
        if same_bits(array, self.expected):
            return True
        if not self.is_computed:
            return False
        got, wanted = (
            a.reshape(-1).view(self.expected.dtype)[::101].astype(complex)
            for a in (array, self.expected)
        )
        return np.allclose(got, wanted, rtol=0.01, atol=1e-4)

    def check(self, case: Case, time_it: Timer) -> None:
        self.reset()
        time_it(1)
        if not same_bits(self.out, self.expected):
            raise AssertionError(f"a wrong result for {case}")


def _qualify(
    peer: Peer, case: Case, inputs: Arrays, referee: Referee
) -> tuple[Row, tuple[float, Timer] | None]:
    """Checks each spelling and times it once."""
    right, wrong = {}, []
    referee.reset()
    for name, run in peer(case, inputs, referee.out):
        if referee.accepts(run()):
            settle()
            right[name] = sample(timer(run)), timer(run)
        else:
            wrong.append(name)
        referee.reset()
    fastest = min(right, key=lambda name: right[name][0], default=None)
    return {"fastest": fastest, "wrong": wrong}, right[fastest] if fastest else None


def measure(case: Case, peers: dict[str, Peer], rounds: int, check: bool = True) -> Row:
    inputs = make_inputs(case)
    with open_job(case, inputs) as job:
        spellings, qualified = {}, {}
        if check or peers:
            referee = Referee(case, inputs, job.out)
            referee.check(case, job.time)
        for name, peer in peers.items():
            spellings[name], found = _qualify(peer, case, inputs, referee)
            if found:
                qualified[name] = found
        seconds = {name: first for name, (first, _) in qualified.items()}
        timers: dict[str, Timer] = {"restride": job.time} | {
            name: time_it
            for name, (first, time_it) in qualified.items()
            if first < FINALISTS * min(seconds.values())
        }
        size = (inputs["x"] if case.in_place else job.out).nbytes
        sizes = {"ceiling": size, "limit": case.limit_bytes(min(size, job.out.nbytes))}
        seconds |= race_with_copies(timers, sizes, rounds)
        return job.describe() | {"bytes": size, "seconds": seconds, "spellings": spellings}
