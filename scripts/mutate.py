"""Checks that the tests notice a wrong permit, by making small mistakes in the safety code.

python -m scripts.mutate [FILE...] [--tests TEST...]

Each mutant is one changed expression or one dropped statement. It is put into a forked copy of
this process, so no file is touched, and the tests that reach its line run until one fails. A mutant
that survives needs a test or, if it cannot change any output, an entry in `mutate_harmless.toml`.
This needs `fork`, so it does not run on Windows.
"""

import argparse
import ast
import copy
import gc
import importlib
import mmap
import os
import signal
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import EnumMeta
from pathlib import Path
from types import FrameType, FunctionType
from typing import Any

import hypothesis
import pytest
import tomlkit

ROOT = Path(__file__).resolve().parents[1]
TARGETS = [*sorted(ROOT.glob("handtracker/safety/*.py")), ROOT / "handtracker/outputs/lease.py"]
# The state machine takes longer than all of these together, for every mutant that survives.
QUICK_TESTS = ["tests/safety", "tests/outputs/test_lease.py", "-k", "not properties and not plan"]
HARMLESS = Path(__file__).with_name("mutate_harmless.toml")
LIMIT_S = 120

OPERATORS: dict[type, type] = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
}
FUNCTIONS = {"min": "max", "max": "min", "any": "all", "all": "any"}


def changed(node: Any, **fields: Any) -> Any:
    node = copy.copy(node)
    vars(node).update(fields)
    return node


def without_each(items: list[Any]) -> Iterator[list[Any]]:
    return (items[:index] + items[index + 1 :] for index in range(len(items)))


def mistakes(node: ast.AST) -> Iterator[ast.AST]:
    """Yield each wrong version of this one node."""
    match node:
        case ast.Compare(ops=ops):
            for index, op in enumerate(ops):
                yield changed(node, ops=[*ops[:index], OPERATORS[type(op)](), *ops[index + 1 :]])
        case ast.BoolOp(values=values):
            for rest in without_each(values):
                yield changed(node, values=rest) if len(rest) > 1 else rest[0]
        case ast.BinOp(op=ast.BitOr() | ast.BitAnd()):
            yield from (node.left, node.right)
        case ast.BinOp(op=op) if type(op) in OPERATORS:
            yield from (changed(node, op=OPERATORS[type(op)]()), node.left)
        case ast.UnaryOp(op=ast.Not() | ast.USub()):
            yield node.operand
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            yield ast.Constant(2 * value or 1)
        case ast.Call(func=ast.Name(id=name)) if name in FUNCTIONS:
            yield changed(node, func=ast.Name(FUNCTIONS[name], ast.Load()))
        case ast.Call(func=ast.Name(id="replace")):
            yield from (changed(node, keywords=rest) for rest in without_each(node.keywords))
        case ast.If() | ast.IfExp():
            yield from (changed(node, test=ast.Constant(value)) for value in (True, False))
        case ast.comprehension(ifs=[_, *_]):
            yield changed(node, ifs=[])
        case ast.AugAssign() | ast.Expr(value=ast.Call()):
            yield ast.Pass()


def variants(node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST, ast.AST]]:
    """Yield the whole node with one mistake somewhere in it, the old part, and the new part."""
    for wrong in mistakes(node):
        yield wrong, node, wrong
    for field, value in ast.iter_fields(node):
        if field in ("annotation", "returns", "decorator_list"):
            continue
        children = value if isinstance(value, list) else [value]
        for index, child in enumerate(children):
            for whole, old, new in variants(child) if isinstance(child, ast.AST) else ():
                siblings = [*children[:index], whole, *children[index + 1 :]]
                replacement = siblings if isinstance(value, list) else whole
                yield changed(node, **{field: replacement}), old, new


def first_line(node: ast.AST) -> str:
    return ast.unparse(node).strip().partition("\n")[0]


@dataclass
class Mutant:
    path: Path
    statement: Any
    """The top-level statement, such as a function or a class, that holds the mistake."""
    line: int
    change: str

    @property
    def name(self) -> str:
        """The mutant's name. It has no line number, so that it outlasts edits elsewhere."""
        return f"{self.path.stem}: {self.change}"

    def apply(self) -> None:
        self._run(self.statement)
        # An enum is built on import, so it shows a mistake elsewhere only when it is built again.
        for other in ast.parse(self.path.read_text(encoding="utf-8")).body:
            is_enum = isinstance(other, ast.ClassDef) and "Enum" in map(ast.unparse, other.bases)
            if is_enum and other.lineno > self.statement.lineno:
                self._run(other)

    def _run(self, statement: ast.stmt) -> None:
        dotted = ".".join(self.path.relative_to(ROOT).with_suffix("").parts)
        names = vars(importlib.import_module(dotted))
        code = ast.fix_missing_locations(ast.Module([statement], []))
        defined: dict[str, Any] = {}
        exec(compile(code, self.path, "exec"), names, defined)
        for name, new in defined.items():
            if isinstance(new, type | FunctionType):
                graft(names[name], new)
            else:
                names[name] = new


def graft(old: Any, new: Any) -> None:
    """Change a function or a class in place, since other modules have imported it already."""
    if isinstance(old, FunctionType):
        old.__code__, old.__defaults__ = new.__code__, new.__defaults__
        old.__kwdefaults__ = new.__kwdefaults__
    elif isinstance(old, property):
        graft(old.fget, new.fget)
    elif isinstance(old, classmethod | staticmethod):
        graft(old.__func__, new.__func__)
    elif isinstance(old, EnumMeta):
        for name in old.__members__:
            fields = vars(getattr(old, name))
            fields.clear()
            fields.update(vars(new[name]))
    elif isinstance(old, type):
        for name in vars(old).keys() & vars(new).keys():
            graft(vars(old)[name], vars(new)[name])


def mutants_of(path: Path) -> Iterator[Mutant]:
    lines = path.read_text(encoding="utf-8").splitlines()
    for statement in ast.parse("\n".join(lines)).body:
        for whole, old, new in variants(statement):
            line = next(node.lineno for node in ast.walk(old) if hasattr(node, "lineno"))
            change = f"{first_line(old)} -> {first_line(new)}"
            if isinstance(old, ast.Constant | ast.UnaryOp):  # too short to tell which it is
                change += f" in {lines[line - 1].strip()}"
            yield Mutant(path, whole, line, change)


class MutationRun:
    """A pytest plugin that runs the collected tests once as they are, and then for each mutant."""

    def __init__(self, paths: list[Path]) -> None:
        self.counts: Counter[str] = Counter()
        self._paths = paths
        self._reached_by: dict[tuple[str, int], set[int]] = defaultdict(set)

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        durations_s = [self._trace(session, index) for index in range(len(session.items))]
        if session.testsfailed:
            return True
        order = sorted(range(len(session.items)), key=durations_s.__getitem__)
        gc.freeze()  # or each child would copy the memory that its collector visits
        harmless = tomlkit.parse(HARMLESS.read_text(encoding="utf-8")).unwrap()
        for mutant in (mutant for path in self._paths for mutant in mutants_of(path)):
            # What runs only on import, as a constant does, may matter to any test.
            reached_by = self._reached_by[str(mutant.path), mutant.line] or order
            tests = [index for index in order if index in reached_by]
            if any(mutant.name in names for names in harmless.values()):
                self.counts["harmless"] += 1
            elif (killer := self._find_killer(session, mutant, tests)) is not None:
                self.counts["killed"] += 1
                order.insert(0, order.pop(order.index(killer)))  # it may kill the next one too
            else:
                self.counts["survived"] += 1
                print(f"\nLine {mutant.line} of {mutant.name}", end="", flush=True)
        return True

    def _trace(self, session: pytest.Session, index: int) -> float:
        """Run one test, note the lines that it reaches, and return the time that it took."""
        files = set(map(str, self._paths))

        def note(frame: FrameType, *_: object) -> Any:
            if frame.f_code.co_filename not in files:
                return None
            self._reached_by[frame.f_code.co_filename, frame.f_lineno].add(index)
            return note

        began_s = time.process_time()
        sys.settrace(note)
        session.config.hook.pytest_runtest_protocol(item=session.items[index], nextitem=None)
        sys.settrace(None)
        return time.process_time() - began_s

    def _find_killer(self, session: pytest.Session, mutant: Mutant, tests: list[int]) -> int | None:
        """Return the test at which the mutant failed, crashed or hung, or None if it survived."""
        running = memoryview(mmap.mmap(-1, 4)).cast("i")  # shared with the child
        if child := os.fork():
            return running[0] if os.waitpid(child, 0)[1] else None
        try:
            signal.alarm(LIMIT_S)
            reporter = session.config.pluginmanager.get_plugin("terminalreporter")
            session.config.pluginmanager.unregister(reporter)
            mutant.apply()
            for index in tests:
                running[0] = index
                session.config.hook.pytest_runtest_protocol(
                    item=session.items[index], nextitem=None
                )
                if session.testsfailed:
                    os._exit(1)
            os._exit(0)
        finally:
            os._exit(1)  # the module could not even have been imported


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=TARGETS)
    parser.add_argument("--tests", nargs=argparse.REMAINDER, default=QUICK_TESTS)
    args = parser.parse_args()
    os.nice(10)
    hypothesis.settings.register_profile("no shrinking", phases=[hypothesis.Phase.generate])
    hypothesis.settings.load_profile("no shrinking")
    run = MutationRun([path.resolve() for path in args.files])
    options = ["-q", "--tb=no", "--assert=plain", "--timeout=0", "--disable-warnings"]
    failed = pytest.main([*options, *args.tests], plugins=[run])
    print(f"{run.counts.total()} mutants: {dict(run.counts)}")
    return int(bool(failed or run.counts["survived"]))


if __name__ == "__main__":
    sys.exit(main())
