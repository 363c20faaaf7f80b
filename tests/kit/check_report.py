"""Checks a report of the GPU kit from `./dev test kit`. usage: check_report.py SCENE REPORT"""

import json
import sys
from pathlib import Path

scene, report = sys.argv[1], json.loads(Path(sys.argv[2]).read_text())
machine = report["machine"][0]["results"][0]
statuses = {section: [step["status"] for step in report[section]] for section in ("speed", "cpu")}
conformance = report["conformance"][0]

assert all("a kit/lib/restride" in plugin["path"] for plugin in machine["plugins"]), machine
assert not any("cannot be loaded" in (plugin["skipped"] or "") for plugin in machine["plugins"])
assert any(device["backend"] == "opencl" for device in machine["devices"]), machine

if scene == "late":
    assert conformance["status"] in ("timed out", "no time left"), conformance
    assert len(statuses["speed"]) > 70
    assert statuses["speed"][-1] == "no time left"
    steps = [step for name in report if name != "started" for step in report[name]]
    assert sum(step["seconds"] for step in steps) < 10 + 5
    sys.exit()

assert "python3: No such file" in report["pytorch"][0]["output"]
assert set(statuses["cpu"]) == {"ok"}, report["cpu"]
threads = sorted({step["results"][0]["device"]["compute_units"] for step in report["cpu"]})
doublings = [2**k for k in range(20) if 2**k < machine["threads"]]
assert threads == [*doublings, machine["threads"]], threads

if scene == "short":
    assert conformance["status"] == "ok", conformance
    assert "PASSED" in conformance["output"]
    assert [step["name"] for step in report["speed"]] == ["tiny_t2d", "tiny_take"]
    for step in report["speed"]:
        assert step["results"][0]["device"]["backend"] == "opencl"
        assert step["results"][0]["fraction"] > 0
else:
    assert statuses["speed"] == ["exit status 1"]
    assert "opencl:9" in conformance["output"], conformance
