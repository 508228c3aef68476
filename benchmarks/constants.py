"""Counts the numbers that were set by hand on the way from a sentence and tracks to a choice.

That is every named number, and every other but 0, 1 and 2. Indices, the lengths of enumerations,
and numbers that stand for "almost zero" or "never" are left out.
"""

import ast
from collections.abc import Iterator
from pathlib import Path

import mevis_ext
from benchmarks.figures import Figure

FILES = """language/query.py language/tags.py modeling/encoders/naming.py
    modeling/motion/steps.py modeling/motion/trajectory.py modeling/selectors/ranking/*.py
    modeling/trackers/open_world.py modeling/trackers/search.py modeling/proposals/phrases.py"""
_DECIDE_NOTHING = ("reasons.py", "table.py")  # How many reasons are listed, and a marker.
_SMALLEST, _LARGEST = 1e-3, 1000


def hand_set_numbers() -> Iterator[tuple[str, int, float]]:
    """Yields each one's file, line and value."""
    root = Path(mevis_ext.__file__).parent
    for path in sorted(each for pattern in FILES.split() for each in root.glob(pattern)):
        if path.name in _DECIDE_NOTHING:
            continue
        yield from ((path.name, *each) for each in _numbers(ast.parse(path.read_bytes())))


def _numbers(node: ast.AST, is_named: bool = False) -> Iterator[tuple[int, float]]:
    if isinstance(node, ast.Constant) and isinstance(value := node.value, int | float):
        if (is_named or value not in (1, 2)) and _SMALLEST < value < _LARGEST:
            yield node.lineno, value
    elif isinstance(node, ast.Assign | ast.UnaryOp):
        is_named |= isinstance(node, ast.Assign) and node.col_offset == 0
        yield from _numbers(node.value if isinstance(node, ast.Assign) else node.operand, is_named)
    elif isinstance(node, ast.Subscript):
        yield from _numbers(node.value)
    elif not (isinstance(node, ast.Call) and ast.unparse(node.func) == "range"):
        for child in ast.iter_child_nodes(node):
            yield from _numbers(child)


def measure() -> Iterator[Figure]:
    found = list(hand_set_numbers())
    detail = "".join(f"\n  {file}:{line}: {value}" for file, line, value in found)
    yield Figure("hand-set numbers", len(found), 40, "", at_most=True, detail=detail)
