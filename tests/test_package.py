"""What holds for the package as a whole."""

import ast
import importlib
import inspect
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import weaksk

ROOT = Path(__file__).parents[1]
LAYERS = [
    "_utils",
    "labels",
    "mixing",
    "losses",
    "_solvers",
    "theory",
    "_models",
    "_fit",
    "_dask",
    "metrics",
    "preprocessing",
    "estimators",
    "model_selection",
    "inspection",
    "datasets",
    "export",
    "_compat",
]
PACKAGES = ["weaksk"] + [
    f"weaksk.{name}"
    for name in LAYERS
    if name[0] != "_" and name not in ("labels", "estimators")
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{a.name}".split(".") for a in node.names)


def test_imports_point_only_up_the_layers():
    package = Path(weaksk.__file__).parent
    for path in set(package.rglob("*.py")) - {package / "__init__.py"}:
        own = LAYERS.index(path.relative_to(package).parts[0].removesuffix(".py"))
        used = {name[1] for name in imports(path) if name[0] == "weaksk"}
        assert used <= set(LAYERS[: own + 1]), path


def test_only_public_names_of_scikit_learn_are_imported():
    documented = {"_safe_indexing"}
    for path in Path(weaksk.__file__).parent.rglob("*.py"):
        for name in imports(path):
            private = {part for part in name if part.startswith("_")} - documented
            assert not (name[0] == "sklearn" and private), path


def test_extras_are_not_imported_with_the_package():
    code = (
        f"import sys, {', '.join(PACKAGES)};"
        "sys.exit(bool({'dask', 'lightgbm', 'matplotlib', 'onnx'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def public_objects():
    for package in PACKAGES:
        module = importlib.import_module(package)
        for name in sorted(module.__all__):
            yield f"{package}.{name}", getattr(module, name)


def signature(function):
    full = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in full.parameters.values()]
    return str(inspect.Signature([p for p in bare if p.name not in ("self", "cls")]))


def public_api():
    for name, value in public_objects():
        yield name + signature(value)
        ours = [c for c in getattr(value, "__mro__", []) if "weaksk" in c.__module__]
        for member in sorted({m for c in ours for m in vars(c) if m[0] != "_"}):
            if not member.endswith("_request"):  # scikit-learn adds these.
                method = getattr(value, member)
                yield f"{name}.{member}" + (
                    signature(method) if callable(method) else ""
                )


def test_public_names_and_signatures_are_pinned():
    pinned = (ROOT / "tests" / "public_api.txt").read_text().splitlines()
    assert list(public_api()) == pinned


def test_nothing_is_public_by_accident():
    for package in PACKAGES:
        module = importlib.import_module(package)
        names = {name for name in vars(module) if name[0] != "_"} - set(LAYERS)
        assert names == set(module.__all__)


def test_every_public_name_is_in_the_manual():
    listed = (ROOT / "doc" / "api.rst").read_text().split()
    for name, value in public_objects():
        assert name.rpartition(".")[2] in listed
        assert value.__doc__


def test_the_readme_code_runs_and_learns():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    scope = {}
    exec("".join(re.findall(r"```python\n(.*?)```", readme, flags=re.DOTALL)), scope)
    assert (scope["search"].predict(scope["X"]) == scope["y"]).mean() > 0.9


def test_no_modules_import_each_other_in_a_circle():
    def name_of(path):
        return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(
            ".__init__"
        )

    paths = {name_of(path): path for path in (ROOT / "weaksk").rglob("*.py")}
    graph = {}
    for module, path in paths.items():
        parts = (
            name if ".".join(name) in paths else name[:-1] for name in imports(path)
        )
        graph[module] = {".".join(name) for name in parts} & set(paths) - {module}
    assert len(list(TopologicalSorter(graph).static_order())) == len(paths)
