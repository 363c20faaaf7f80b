"""The exception for each status of the C library."""

from numpy.exceptions import AxisError


class ExpressionError(ValueError, SyntaxError):
    """Text that is not in the expression language."""

    def __init__(self, message: str) -> None:
        SyntaxError.__init__(self, message)


class LimitError(ValueError, OverflowError):
    """A number, an array or an expression that is too large."""


class NeedsRecording(ValueError):
    """PyTorch must see this call, for a gradient or a trace. Callers that can, use its operator."""


# By rst_status. The others are failures of a driver or the system, and raise RuntimeError.
EXCEPTIONS: dict[int, type[Exception]] = {
    1: ValueError,
    2: IndexError,
    3: AxisError,
    4: TypeError,
    5: ExpressionError,
    6: LimitError,
    7: MemoryError,
    8: ValueError,
    9: TypeError,
}
