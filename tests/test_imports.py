"""No module imports itself through others, even inside a function or only for type checking."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name

import pytest
from reference import ROOT


def imported(path, package, modules):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield submodule if (submodule := f"{source}.{alias.name}") in modules else source


def import_circle(root, packages):
    """The modules of some circle, each of which imports the next. Empty if there is none."""
    paths = [path.relative_to(root) for package in packages for path in (root / package).rglob("*.py")]
    assert paths
    modules = {".".join(path.with_suffix("").parts).removesuffix(".__init__"): path for path in paths}
    graph = {name: set(imported(root / path, ".".join(path.parent.parts), modules)) for name, path in modules.items()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return []


def test_the_packages_have_no_import_circle():
    assert import_circle(ROOT, ["assortopt", "oracles"]) == []


@pytest.mark.parametrize(
    "way_back",
    ["import shop.a", "from . import a", "def f(): from shop import a", "if TYPE_CHECKING: from shop.a import A"],
)
def test_a_circle_is_found_however_it_is_written(way_back, tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/a.py").write_text("from shop.b import B")
    (tmp_path / "shop/b.py").write_text(way_back)
    assert set(import_circle(tmp_path, ["shop"])) == {"shop.a", "shop.b"}
