"""ONNX's own node tests, on each backend."""

import contextlib
import importlib

import numpy as np
import pytest
import restride
from support import assert_same, need

onnx = need("onnx")
from onnx_operators import ELEMENTWISE, OPERATORS, Unsayable  # noqa: E402

PACKAGE = "onnx.backend.test.case.node"


def as_array(x):
    if isinstance(x, onnx.TensorProto):
        return onnx.numpy_helper.to_array(x)
    return np.asarray(x) if isinstance(x, np.generic) else x


def translate(node, given):
    given = map(as_array, given)
    arrays = [next(given) if name else None for name in node.input]
    values = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    attributes = {name: v.decode() if isinstance(v, bytes) else v for name, v in values.items()}
    if node.op_type == "Split":
        attributes["num_outputs"] = len(node.output)
    (function,) = (f for (_, op), f in OPERATORS.items() if op == node.op_type)
    found = function(*arrays, **attributes)
    text, more = found if isinstance(found, tuple) else (found, {})
    return text, {name: x for name, x in zip("xyz", arrays) if x is not None} | more


def collect():
    """Importing a module of cases registers them. All of them would take a minute."""
    for module, _ in OPERATORS:
        importlib.import_module(f"{PACKAGE}.{module}")
    for case in importlib.import_module(PACKAGE)._NodeTestCases:
        ((given, wanted),) = case.data_sets
        node = case.model.graph.node[0]
        if "_expanded" not in case.name:
            with contextlib.suppress(Unsayable):
                yield pytest.param(node.op_type, *translate(node, given), wanted, id=case.name[5:])


CASES = list(collect())


def test_every_operator_has_cases():
    assert {case.values[0] for case in CASES} == {op for _, op in OPERATORS}


@pytest.mark.parametrize("op, text, inputs, wanted", CASES)
def test_node(op, text, inputs, wanted, device):
    got = restride.evaluate(text, device=device, **inputs)
    got = got if isinstance(got, tuple) else [got]
    for result, array in zip(got, wanted[0] if op == "SplitToSequence" else wanted, strict=True):
        array = as_array(array)
        if any(op == name for _, name in ELEMENTWISE):  # which may give any NaN
            result = np.where((result != result) & (array != array), array, result)
        assert_same(result, array)
