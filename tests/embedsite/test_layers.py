"""Checks what import-linter cannot see: templates, strings, and tests of the database's kind."""

import ast
import re
import tomllib
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]
CONTRACTS = TOOLS["importlinter"]["contracts"]
[LAYERS] = [contract["layers"] for contract in CONTRACTS if contract["type"] == "layers"]
# The highest layer has depth 0.
DEPTHS = {package: n for n, layer in enumerate(LAYERS) for package in layer.split(" | ")}
LIBRARIES = {path.stem: path.parts[-3] for path in ROOT.glob("*/templatetags/[!_]*.py")}
TEMPLATE = re.compile(r"\b(\w+)/[\w/{}]+\.(?:html|txt)\b")
DOTTED = re.compile(r"(?<![\w.])(\w+)\.(\w+)")
LOAD = re.compile(r"{%\s*load\s([^%]*)%}")


def packages_named(text):
    """Return the packages whose templates, tag libraries or modules the text names."""
    named = set(TEMPLATE.findall(text))
    named |= {LIBRARIES.get(word) for words in LOAD.findall(text) for word in words.split()}
    for package, module in DOTTED.findall(text):
        if package in DEPTHS and module in modules_in(package):
            named.add(package)
    return named & DEPTHS.keys()


def upward_references(package, text):
    named = packages_named(text) - {package}
    return {other for other in named if DEPTHS[other] <= DEPTHS[package]}


@cache
def modules_in(package):
    return {path.stem for path in (ROOT / package).iterdir()}


def strings_in(path):
    """Return a module's strings. A docstring may point the reader anywhere."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = [node for node in nodes if isinstance(node, ast.Constant)]
    return "\n".join(str(node.value) for node in constants if node not in docstrings)


@pytest.mark.parametrize("package", DEPTHS)
def test_no_template_or_string_names_a_higher_layer(package):
    texts = {path: strings_in(path) for path in (ROOT / package).rglob("*.py")}
    for folder in [ROOT / "templates" / package, ROOT / package / "templates"]:
        texts |= {path: path.read_text() for path in folder.rglob("*.*")}
    found = {path: upward_references(package, text) for path, text in texts.items()}
    assert not {path: packages for path, packages in found.items() if packages}


@pytest.mark.parametrize(
    ("package", "text", "expected"),
    [
        ("search", "{% load humanize insight %}", {"insights"}),
        ("search", "{% load dollars from evidence %}", {"evaluation"}),
        ("feedback", '{% include "search/row.html" %}', {"search"}),
        ("search", "insights.tasks.sweep", {"insights"}),
        ("insights", "evaluation/mark.html", {"evaluation"}),
        ("search", "{% url 'themes' slug %} {% load roles %} feedback/facts.html", set()),
    ],
)
def test_each_kind_of_reference_is_noticed(package, text, expected):
    assert upward_references(package, text) == expected


def test_one_module_asks_which_database_is_in_use():
    asking = [
        path.relative_to(ROOT).as_posix()
        for package in DEPTHS
        for path in (ROOT / package).rglob("*.py")
        if "migrations" not in path.parts and re.search(r"\.vendor\b", path.read_text())
    ]
    assert asking == ["core/database/dialects.py"]
