"""Writes the benchmark's cases, from the JSON files that are named, as calls for the kit's shell."""

import json
import shlex
import sys
from pathlib import Path
from typing import Any


def _describe(name: str, array: dict[str, Any]) -> str:
    shape = ",".join(map(str, array["shape"]))
    values = f"<{array['below']}" if "below" in array else ""
    values += ":permutation" if "permutation" in array else ""
    return f"{name}={array['dtype']}[{shape}]{values}"


for path in sys.argv[1:]:
    for case in json.loads(Path(path).read_text()):
        words = ["speed_case", case["name"], case["expression"]]
        words += [_describe(name, array) for name, array in case["inputs"].items()]
        words += ["--in-place", case["in_place"]] if "in_place" in case else []
        print(shlex.join(words))
