"""A new reason code cannot be documented without a test of it in CI."""

import ast
import re

from support.paths import ROOT


def documented_codes():
    """Those that bear on a verdict, which notes do not."""
    page = (ROOT / "docs/reasons.md").read_text().partition("\n## Notes")[0]
    rows = re.findall(r"(?m)^\| (`.*?) \| (.*)", page)
    cells = [codes for codes, meaning in rows if not re.match("(a )?notes?:", meaning)]
    return set(re.findall(r"`([a-z-]+)`", " ".join(cells)))


def is_slow(node):
    if isinstance(node, ast.Call):
        return ast.unparse(node.func) == "slow"
    if isinstance(node, ast.Module):
        return any(ast.unparse(line) == "pytestmark = pytest.mark.slow" for line in node.body)
    return "pytest.mark.slow" in map(ast.unparse, getattr(node, "decorator_list", []))


def strings_in_ci(node):
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not is_slow(node):
        for child in ast.iter_child_nodes(node):
            yield from strings_in_ci(child)


def test_each_code_is_named_by_a_test_that_is_not_slow():
    modules = [ast.parse(path.read_text()) for path in (ROOT / "tests").rglob("test_*.py")]
    named = {text for module in modules for text in strings_in_ci(module)}
    assert len(documented_codes()) > 60
    assert documented_codes() - named == set()
