"""Compares the library with expressions.py: random text, random arithmetic, text with typing mistakes, the hard cases,
constants, and the examples of docs/language.md.

Usage: differential.py [COUNT [FIRST_SEED]]
"""

import ast
import json
import keyword
import math
import random
import re
import sys
import warnings
from pathlib import Path

import expressions
import library
import numpy as np
from random_arithmetic import Calculator
from random_text import Writer
from values import SMALL_FLOATS

HERE = Path(__file__).parent

# The statuses that each exception allows. An axis error is both an index and a value error.
STATUSES = {
    np.exceptions.AxisError: {"axis"},
    SyntaxError: {"syntax"},
    IndexError: {"index", "axis"},
    ValueError: {"value", "axis"},
    TypeError: {"type"},
    OverflowError: {"limit"},
    ZeroDivisionError: {"value"},
}


class Report:
    def __init__(self):
        self.valid = self.invalid = self.failed = 0

    def fail(self, text, inputs, why):
        self.failed += 1
        used = [
            f"{name}: {a.dtype}{list(a.shape)}" if isinstance(a, np.ndarray) else f"{name}={a}"
            for name, a in inputs.items()
            if name in text
        ]
        if self.failed <= 30:
            print(f"FAIL {text!r}\n     {', '.join(used)}\n     {why}", flush=True)

    def compare(self, text, inputs, statuses=False):
        """Both give the same arrays, or both refuse. Gives the library's outputs."""
        wanted, got = attempt(lambda: expressions.evaluate(text, **inputs)), run(text, inputs)
        if isinstance(wanted, Exception):
            self.invalid += 1
            allowed = next((v for k, v in STATUSES.items() if isinstance(wanted, k)), None)
            if not isinstance(got, Exception) or (statuses and got.status not in allowed):
                self.fail(text, inputs, f"NumPy raises {wanted!r}, but restride gives {got!r:.200}")
            return None
        self.valid += 1
        wanted = wanted if isinstance(wanted, list) else [wanted]
        if isinstance(got, Exception):
            self.fail(text, inputs, f"refused with {got}")
            return None
        if len(got) != len(wanted) or not all(map(same, got, wanted)):
            self.fail(text, inputs, f"wanted {wanted!r:.300}\n     got    {got!r:.300}")
        return got


def attempt(function):
    try:
        return function()
    except Exception as error:  # any exception is a refusal
        return error


def run(text, inputs):
    try:
        return library.evaluate(text, inputs)
    except library.RefusedError as error:
        return error


def same(got, wanted):
    if isinstance(wanted, np.generic):  # a scalar has lost its byte order and its string length
        wanted = np.asarray(wanted, got.dtype)
    if got.shape != wanted.shape or got.dtype != wanted.dtype:
        return False
    if got.dtype in SMALL_FLOATS:
        got, wanted = got.astype("f4"), wanted.astype("f4")
    if got.tobytes() == wanted.tobytes() or got.dtype.kind not in "fc":
        return got.tobytes() == wanted.tobytes()
    # Arithmetic may give any NaN.
    parts = [np.stack([a.real, a.imag]) for a in (got, wanted)]
    return len({np.where(np.isnan(a), 0.5, a).tobytes() for a in parts}) == 1


def mistyped(text, seed):
    r = random.Random(seed)
    k = r.randrange(len(text))
    return text[:k] + r.choice(["", "", *"()[],:.='\"-\n#0_e\\"]) + text[k + r.randrange(2) :]


def random_texts(report, seeds):
    for seed in seeds:
        writer = Writer(seed)
        text = writer.text()
        report.compare(text, writer.inputs)
        typo = mistyped(text, seed)
        if any(map(keyword.iskeyword, set(re.findall(r"[a-z_]+", typo)))):
            continue  # the language reserves no word, so there it is only an unknown name
        if type(attempt(lambda t=typo: ast.parse(t.strip()))) is SyntaxError:
            report.compare(typo, writer.inputs, statuses=True)


def random_arithmetic(report, seeds):
    for seed in seeds:
        writer = Calculator(seed)
        report.compare(writer.text(), writer.inputs)


def hard_cases(report):
    for case in json.loads((HERE / "hard-cases.json").read_text()):
        x = np.arange(math.prod(case["shape"])).reshape(case["shape"])
        report.compare(case["expression"], {"x": x})


def listed_texts(report):
    inputs = {
        "x": np.arange(24).reshape(2, 3, 4),
        "i": np.array([1, 0]),
        "s": np.array(9),
        "f": np.ones(2),
        "u": np.arange(250, 256, dtype="u1"),
        "c": np.array([1 + 2j, -3j], "c8"),
        "r": np.array(
            [(1, (2, 3), 4.5), (6, (7, 8), 9.5)], [("a", "u1"), ("b", ">i2", 2), ("c", "f4")]
        ),
        "k": 2,
        "t": (1, 2),
        "a": 0.1,
    }
    for line in (HERE / "texts.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            report.compare(line.replace("<LF>", "\n").replace("<CR>", "\r"), inputs, statuses=True)


def constants(report):
    r = random.Random(1)
    halves = np.arange(0, 0x7C00, 37, dtype="u2").view("f2")
    ties = (halves.astype("f8") + np.nextafter(halves, np.float16("inf"))) / 2
    reals = [
        *ties,
        *np.nextafter(ties, 0),
        *np.nextafter(ties, np.inf),
        65519.9,
        65520,
        1e39,
        5e-324,
    ]
    reals += [r.uniform(-1, 1) * 10.0 ** r.randint(-50, 40) for _ in range(500)]
    texts = {
        "f2 >f2 f4 >f4 f8 c8 >c16": [repr(float(v)) for v in reals]
        + ["1_0.5e-0_1", ".5", "5.", "1E3", "09.5", "-nan", "inf", "1e999", "True", "16777217"],
        "c8 >c8 c16": ["1j", "-2.5J", "1e3j", "-0j"],
        "i1 >i2 i8": [
            "-128",
            "127",
            "0x7f",
            "0o17",
            "0b1_1",
            "0_0",
            "True",
            "2.0",
            "-7//2",
            "7//-2",
            "2*-3",
            "1-2-3",
        ],
        "u8 >u8": ["18446744073709551615", "1e19"],
        "?": ["True", "False", "0", "1"],
        "M8[s] >m8[ns]": ["-5", "12", "'NaT'"],
        "S4 U4 >U4": [
            "'a' \"b\"",
            r"'\x41\101\n\''",
            r"r'\n'",
            "'''a'b'''",
            "b'ab'",
            r"'a\0b'",
            r"'\q'",
            "-12",
        ],
        "U3 >U3": ["'é€😀'", r"'\u20ac\U0001f600\xe9'"],
        "S2 V2": [r"b'\xff\x01'"],
    }
    for dtypes, values in texts.items():
        for dtype in dtypes.split():
            report.compare(
                ", ".join(f"at(x)[0].set({v})" for v in values[-20:]), {"x": np.zeros(1, dtype)}
            )
            if len(values) > 20:
                report.compare(
                    f"at(x)[:].set([{', '.join(values)}])", {"x": np.zeros(len(values), dtype)}
                )


def manual(report):
    """A `restride` block has inputs (name = value), then text with its value after `# ->`. A table
    column named Text uses the inputs of the block before it."""
    page, inputs = (HERE / "../../docs/language.md").read_text(), {}
    for block, table in re.findall(
        r"^```restride\n(.*?)^```|^((?:\|[^\n]*\n)+)", page, re.MULTILINE | re.DOTALL
    ):
        for name, value in re.findall(r"^(\w+) = ([^;\n]*)$", block, re.MULTILINE):
            inputs[name] = np.asarray(eval(value, {"arange": np.arange}))
        examples = re.findall(
            r"(.+?)\s+# -> ([^\n]*)\n", re.sub(r"(?m)^\w+ = [^;\n]*\n", "", block), re.DOTALL
        )
        rows = [[cell.strip() for cell in row.split("|")] for row in table.splitlines()]
        if rows and "Text" in rows[0]:
            examples = [
                (text, None)
                for row in rows
                for text in re.findall("`(.*?)`", row[rows[0].index("Text")])
            ]
        for text, value in examples:
            got = [a.tolist() for a in report.compare(text, inputs) or []]
            if not got or (value and (got if len(got) > 1 else got[0]) != ast.literal_eval(value)):
                report.fail(
                    text, inputs, f"the manual says {value or 'it is valid'}, but it gives {got}"
                )
    for name in [*expressions.FUNCTIONS, *expressions.METHODS]:
        if not re.search(rf"\b{name}\(", page):
            report.fail(name, {}, "the manual does not have this function")


def main(count=6000, first=0):
    warnings.simplefilter("ignore")
    parts = {
        "hard cases": hard_cases,
        "listed texts": listed_texts,
        "constants": constants,
        "random texts": lambda report: random_texts(report, range(first, first + count)),
        "random arithmetic": lambda report: random_arithmetic(report, range(first, first + count)),
        "manual": manual,
    }
    failed = 0
    for name, part in parts.items():
        part(report := Report())
        print(f"{name}: {report.valid} valid and {report.invalid} invalid, {report.failed} wrong")
        failed += report.failed + (not report.valid)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
