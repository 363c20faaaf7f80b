"""Turns an expression into a Python function over a peer's own operations."""

import ast
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .cases import Array, Arrays, Case

Run = Callable[[], Any]
"""Does the work, and gives something that np.asarray() reads as the result, in any shape."""

Peer = Callable[[Case, Arrays, Array], Iterator[tuple[str, Run]]]
"""Gives a peer's spellings of a case, each with its name. They may use the warm output. A peer
that cannot do the job gives none."""


def _call(name: str, *arguments: ast.expr, keywords: list[ast.keyword] | None = None) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), keywords or [])


class _Calls(ast.NodeTransformer):
    """Writes methods, attributes and subscripts as calls of functions."""

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Call(
                ast.Attribute(ast.Subscript(ast.Call(ast.Name("at"), [y]), i), op), [values]
            ):
                return _call(f"scatter_{op}", y, self.visit(i), self.visit(values))
            case ast.Subscript(ast.Call(ast.Name("oindex"), [x]), ast.Tuple(keys)):
                return _call("outer", x, *keys)
            case ast.Subscript(x, key):
                keys = key.elts if isinstance(key, ast.Tuple) else [key]
                return _call("subscript", self.visit(x), *map(self.visit, keys))
            case ast.Slice(start, stop, step):
                return _call("slice", *(end or ast.Constant(None) for end in (start, stop, step)))
            case ast.Attribute(x, "T"):
                return _call("transpose", self.visit(x), ast.parse("1, 0", mode="eval").body)
            case ast.Call(ast.Attribute(x, "transpose" | "reshape" as name), numbers):
                return _call(name, self.visit(x), ast.Tuple(numbers, ast.Load()))
            case ast.Call(ast.Attribute(x, name), arguments, keywords):
                return _call(name, self.visit(x), *arguments, keywords=keywords)
        return self.generic_visit(node)


def _source(case: Case) -> str:
    """A last reshape moves nothing, and is left out to spare a copy."""
    *parts, last = map(ast.unparse, _Calls().visit(ast.parse(case.expression)).body)
    match ast.parse(last, mode="eval").body:
        case ast.Call(ast.Name("reshape"), [body, _]) | body:
            last = ast.unparse(body)
    return f"def job({', '.join(case.inputs)}): {'; '.join([*parts, f'return {last}'])}"


def can_translate(case: Case, operations: Mapping[str, Any]) -> bool:
    calls = [node.func for node in ast.walk(ast.parse(_source(case))) if isinstance(node, ast.Call)]
    return {ast.unparse(function) for function in calls} <= {"slice", *operations}


def translate(case: Case, operations: Mapping[str, Any]) -> Callable[..., Any]:
    """A function of the inputs."""
    names = dict(operations)
    exec(_source(case), names)
    function: Callable[..., Any] = names["job"]
    return function


def in_text(case: Case, text: str, names: Mapping[str, Any]) -> Callable[..., Any]:
    """The same for text in the peer's own notation."""
    function: Callable[..., Any] = eval(f"lambda {', '.join(case.inputs)}: {text}", dict(names))
    return function
