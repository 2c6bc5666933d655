"""Joins the modules of `oak.device`, and those that they import, into one script."""

import ast
import importlib.util
from functools import cache
from pathlib import Path
from typing import Any

from handtracker.cameras.oak.device import protocol
from handtracker.cameras.oak.device.bounds import MIN_CROP_CAP_PX
from handtracker.cameras.oak.plan import NetworkPlan
from handtracker.errors import InputError
from handtracker.settings import CameraSettings

MAIN_MODULE = "handtracker.cameras.oak.device.loop"
# The firmware has depthai's names built in, and the others serve annotations only.
DROPPED_IMPORTS = ("depthai", "typing", "collections.abc", "__future__")


def assemble_script(
    settings: CameraSettings, size_px: tuple[int, int], networks: NetworkPlan
) -> str:
    if settings.max_crop_px is not None and settings.max_crop_px < MIN_CROP_CAP_PX:
        raise InputError(
            f"max_crop_px is {settings.max_crop_px}: choose {MIN_CROP_CAP_PX} or more."
        )
    tracker = settings.tracker
    options = {
        "size_px": size_px,
        "live": settings.real_time,
        "max_crop_px": settings.max_crop_px,
        "max_hands": tracker.max_hands,
        "search_every_frames": tracker.search_every_frames,
        "always_search": tracker.searches_every_frame,
        "guarding": bool(tracker.guarded_zones),
        "palms_only": tracker.palms_only,
        "palm_input_px": networks.palm.input_px,
        "landmark_input_px": networks.landmark.input_px,
        protocol.PALM: dict(networks.palm.outputs),
        protocol.LANDMARK: dict(networks.landmark.outputs),
    }
    return f"{program()}\nLoop(node.io, {options!r}).run()\n"


@cache
def program() -> str:
    """Return the source of all the modules as one, each after those that it imports."""
    modules: dict[str, ast.Module] = {}
    _collect(MAIN_MODULE, modules)
    return "\n".join(ast.unparse(module) for module in modules.values())


def _collect(name: str, modules: dict[str, ast.Module]) -> None:
    spec = importlib.util.find_spec(name)
    assert spec and spec.origin, name
    module = ast.parse(Path(spec.origin).read_text(encoding="utf-8"))
    for statement in list(module.body):
        if isinstance(statement, ast.ImportFrom) and statement.module:
            ours = statement.module.startswith("handtracker.")
            if ours and statement.module not in modules:
                _collect(statement.module, modules)
            if ours or statement.module in DROPPED_IMPORTS:
                module.body.remove(statement)
    modules[name] = _WithoutAnnotations().visit(module)


class _WithoutAnnotations(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        # Expressions hold no annotations.
        return node if isinstance(node, ast.expr) else super().visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        node.returns = None
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        plain = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return ast.copy_location(plain, node)
