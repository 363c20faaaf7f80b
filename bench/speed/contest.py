"""One case: restride, the ceiling and the peers on the same arrays, with every result checked."""

from functools import partial

import numpy as np

from . import peer_numpy
from .cases import Array, Arrays, Case, Row, make_inputs
from .native import open_job
from .spelling import Peer, Run
from .timing import SLOW_SECONDS, Timer, race, race_with_ceiling, timer

NUMPY_ONLY: dict[str, Peer] = {"NumPy": peer_numpy.spellings}


def start_peers(threads: int) -> tuple[dict[str, Peer], dict[str, str]]:
    """Every peer, and the versions of their packages."""
    from . import peer_jax, peer_onnx, peer_torch

    versions = {
        "PyTorch": peer_torch.start(threads),
        "JAX": peer_jax.start(),
        "ONNX Runtime": peer_onnx.version(),
    }
    peers: dict[str, Peer] = {
        "PyTorch": peer_torch.eager,
        "torch.compile": peer_torch.compiled,
        "JAX": peer_jax.spellings,
        "ONNX Runtime": partial(peer_onnx.spellings, threads),
    }
    return NUMPY_ONLY | peers, versions


def _bits(array: Array) -> Array:
    flat = array.reshape(-1).view(np.uint8)
    return flat.view(np.uint64) if flat.size % 8 == 0 else flat


class Referee:
    """Knows the right answer, and leaves no earlier result for a contender to pass off."""

    def __init__(self, case: Case, inputs: Arrays, out: Array):
        self.expected = np.ascontiguousarray(peer_numpy.answer(case, inputs))
        self.out = out
        self.before = out.copy() if case.in_place else None

    def reset(self) -> None:
        if self.before is None:
            self.out.reshape(-1).view(np.uint8).fill(0xA5)
        else:
            self.out[...] = self.before

    def accepts(self, result: object) -> bool:
        array = np.asarray(result)
        return array.flags.c_contiguous and np.array_equal(_bits(array), _bits(self.expected))

    def check(self, case: Case, time_it: Timer) -> None:
        self.reset()
        time_it(1)
        if not self.accepts(self.out):
            raise AssertionError(f"a wrong result for {case}")


def _fastest(peer: Peer, case: Case, inputs: Arrays, referee: Referee) -> tuple[Row, Run | None]:
    right, wrong = {}, []
    referee.reset()
    for name, run in peer(case, inputs, referee.out):
        if referee.accepts(run()):
            right[name] = run
        else:
            wrong.append(name)
        referee.reset()
    if len(right) > 1:
        seconds = race({name: timer(run) for name, run in right.items()}, 1)
        close = [name for name in right if seconds[name] < 2 * min(seconds.values())]
        if len(close) > 1 and min(seconds.values()) < SLOW_SECONDS:
            seconds = race({name: timer(right[name]) for name in close}, 3)
        right = {name: right[name] for name in sorted(seconds, key=seconds.__getitem__)}
    best = next(iter(right), None)
    return {"fastest": best, "wrong": wrong}, right[best] if best else None


def measure(case: Case, peers: dict[str, Peer], rounds: int) -> Row:
    inputs = make_inputs(case)
    with open_job(case, inputs) as job:
        referee = Referee(case, inputs, job.out)
        referee.check(case, job.time)
        timers: dict[str, Timer] = {"restride": job.time}
        spellings = {}
        for name, peer in peers.items():
            spellings[name], run = _fastest(peer, case, inputs, referee)
            if run:
                timers[name] = timer(run)
        size = (inputs["x"] if case.in_place else job.out).nbytes
        seconds = race_with_ceiling(timers, size, rounds)
        return job.describe() | {"bytes": size, "seconds": seconds, "spellings": spellings}
