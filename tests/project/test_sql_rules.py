"""Where SQL may stand: never in a face, with one writer for each table, and never in pieces."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import signoff
from signoff.store.owner import tables

SOURCE = Path(signoff.__file__).parent
MODULES = {
    path.relative_to(SOURCE).as_posix(): ast.parse(path.read_text())
    for path in SOURCE.rglob("*.py")
}
STATEMENT = re.compile(r"\b(SELECT\b.*\bFROM|INSERT INTO|UPDATE \S+ SET|DELETE FROM)\b", re.DOTALL)
WRITE = re.compile(r"\b(?:INSERT INTO|UPDATE|DELETE FROM) (\w+)")
CLAUSE = re.compile(
    r"\b(WHERE|ORDER BY|IS NULL|IS NOT NULL|IN \()"
    r"|\b[a-z_]+ (=|<>|<=?|>=?) (:\w|'\w+'$)"  # a column, compared with a parameter or a word
)
RUN_SQL = {"row", "rows", "change", "execute", "execute_many", "executemany", "executescript"}
OPEN_THE_STORE = {"open_store", "choose_store", "up_to_date_store", "writing", "reading"}


def nodes(tree, kind):
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def text_of(node):
    """The text of a string or an f-string, and "" for anything else."""
    if isinstance(node, ast.JoinedStr):
        return "".join(text_of(part) or "{}" for part in node.values)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def strings(tree):
    return [text_of(node) for node in nodes(tree, ast.Constant | ast.JoinedStr)]


def name_of(call):
    return getattr(call.func, "attr", None) or getattr(call.func, "id", None)


def tables_written(tree):
    written = {table for text in strings(tree) for table in WRITE.findall(text)}
    for call in nodes(tree, ast.Call):
        if name_of(call) in ("insert", "update", "insertion") and call.args:
            written.add(text_of(call.args[0]))
    return written


def test_no_face_has_sql_or_opens_a_transaction():
    faces = {name: MODULES[name] for name in MODULES if name.startswith(("cli/", "mcp/", "web/"))}
    assert {"cli/goal.py", "mcp/goals.py", "web/pages.py"} <= faces.keys()
    found = []
    for name, tree in faces.items():
        found += [(name, text) for text in strings(tree) if STATEMENT.search(text)]
        called = {name_of(call) for call in nodes(tree, ast.Call)}
        found += [(name, each) for each in called & {*OPEN_THE_STORE, "transaction"}]
    assert found == []


def test_each_table_has_one_module_that_writes_it():
    """`store migrate` copies every table whole, and names none, so it does not count."""
    writers = defaultdict(list)
    for name, tree in MODULES.items():
        for table in tables_written(tree):
            writers[table].append(name)
    every = [*tables(), "owner"]
    assert {table: writers[table] for table in every if len(writers[table]) != 1} == {}


def test_sql_is_passed_only_to_what_runs_it():
    found = []
    for name, tree in MODULES.items():
        for call in nodes(tree, ast.Call):
            texts = map(text_of, [*call.args, *(keyword.value for keyword in call.keywords)])
            if name_of(call) not in RUN_SQL:
                found += [(name, text) for text in texts if CLAUSE.search(text)]
    assert found == []
