"""The number of CPU threads."""

import operator
import os
import sys

from . import _core

_UNCHANGED = -1


def set_num_threads(count: int) -> None:
    """Limits the CPU threads of every later call in this process, of plans already made too."""
    if operator.index(count) < 1:
        raise ValueError(f"the number of threads must be at least 1, not {count}")
    _core.set_threads(min(count, 1 << 30), True)


def get_num_threads() -> int:
    """The CPU threads that a large call would use now."""
    return _core.get_threads()


def settle() -> None:
    """Runs before each large call, until the number has been chosen in this process."""
    loading = sys.modules.get("torch.utils.data")
    if loading and loading.get_worker_info():
        _core.set_threads(_UNCHANGED if os.environ.get("RESTRIDE_NUM_THREADS") else 1, True)


def register() -> None:
    os.register_at_fork(after_in_child=lambda: _core.set_threads(_UNCHANGED, False))
    try:
        import threadpoolctl
    except ImportError:
        return
    if not hasattr(threadpoolctl, "register"):  # before 3.2
        return

    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "restride"
        filename_prefixes = (os.path.basename(_core.__file__),)
        check_symbols = ("rstpy_get_threads",)

        def get_num_threads(self) -> int:
            return get_num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            set_num_threads(num_threads)

        def get_version(self) -> str:
            return _core.version

    threadpoolctl.register(Controller)
