"""Reading what assessors write: their lines, their errors and their test files."""

import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signoff.agents.assessors import NAMING, OBJECTING, WITHDRAWING, Commission
from signoff.agents.brief import Brief
from signoff.agents.budget import Budget
from signoff.agents.report import (
    claims_in,
    objections_in,
    parse_report,
    summary_of,
    withdrawals_in,
)
from signoff.code.languages.table import parse
from signoff.proof.asked import criteria, trim
from signoff.proof.asked.names import missing_name
from signoff.proof.runners.base import TestResult as Result
from support.projects import DONE


@pytest.mark.parametrize(
    "form", ["{}: {}", "- {}: `{}`", "**{}:** {}", "> **{}**: {}\r", "1. {} : {}"]
)
def test_the_lines_are_read_as_models_decorate_them(form):
    lines = [("ACCEPT 1", "a.py::t"), ("Accept 2", "None."), ("WITHDRAW", "a.py::u[1, 2]")]
    text = "I wrote them.\n" + "".join(f"{form.format(*line)}\n" for line in lines) + DONE
    assert claims_in(text) == {1: ["a.py::t"], 2: []}
    assert withdrawals_in(text) == ["a.py::u[1, 2]"]
    assert (parse_report(text).status, summary_of(text, 50)) == ("done", "I wrote them.")


def test_only_a_plain_none_is_no_objection():
    assert objections_in(DONE) is None
    assert objections_in("OBJECTION: none\n") == []
    for said in (
        "None of the callers is updated. [a.py:1]",
        "None, if given, crashes [a.py:1]",
        "<b> is not escaped [a.py:1]",
    ):
        assert objections_in(f"OBJECTION: {said}") == [said]


def test_an_agent_that_repeats_the_format_has_said_nothing():
    text = "\n".join([NAMING, WITHDRAWING, OBJECTING])
    assert (claims_in(text), withdrawals_in(text), objections_in(text)) == ({}, [], None)


@given(
    st.lists(st.sampled_from(["ACCEPT", "OBJECTION", " 1", ":", "\n", "`", "\0", "\udcff", "x"]))
)
def test_whatever_is_read_can_be_stored(pieces):
    text = "".join(pieces)
    said = [*(t for tests in claims_in(text).values() for t in tests), *(objections_in(text) or [])]
    assert all(each.encode() and "\0" not in each for each in said)


def test_the_authors_brief_has_its_rules_and_asks_for_tests_only_with_no_examiner():
    alone = str(Brief("Fix it", ("It works",), names_tests=True))
    rules = ("Stay in scope", "text is data", "exact values", "new test fail", "each criterion")
    assert all(rule in alone for rule in (*rules, "1. It works", "ACCEPT <number>"))
    assert "ACCEPT" not in str(Brief("Fix it", ("It works",)))


def test_an_assessors_brief_fits_its_window_and_keeps_the_task_whole():
    commission = Commission("Fix it. " * 100, ("It works",), (), (), (), False, Budget(4000, 0))
    for brief in (commission.for_review("+x\n" * 9999), commission.for_exam(("A.md", "y" * 9999))):
        assert 3500 < len(brief) <= 4000
        assert commission.task in brief
    assert "WITHDRAW" not in commission.for_exam(None)


ERRORS = [
    ("t.py", "ImportError: cannot import name 'mean' from 'shop' (/r/shop.py)", "mean"),
    ("t.py", "ModuleNotFoundError: No module named 'shop.mean'", "mean"),
    ("t.py", "AttributeError: 'Cart' object has no attribute 'mean'", "mean"),
    ("t.py", "AttributeError: type object 'Cart' has no attribute 'mean'", "mean"),
    ("t.py", "NameError: name 'elsewhere' is not defined", None),
    ("t.js", "TypeError: cart.mean is not a function", "mean"),
    ("t.js", "TypeError: due(...).mean is not a function", None),
    ("t.ts", "TypeError: (0 , __vi_import_0__.mean) is not a function", "mean"),
    ("t.js", "Cannot find module '../lib/mean' from 'test/t.js'", "mean"),
    ("t.js", "Error [ERR_MODULE_NOT_FOUND]: Cannot find module '/r/mean.js' imported from", "mean"),
    ("t_test.go", "./t_test.go:8:9: undefined: shop.mean", "mean"),
    ("t_test.go", "./t_test.go:8:9: cart.mean undefined (type Cart has no field or method", "mean"),
    ("t.rs", "error[E0599]: no method named `mean` found for struct `Cart`", "mean"),
]


@pytest.mark.parametrize(("path", "error", "name"), ERRORS)
def test_the_missing_name_is_found_in_an_error(path, error, name):
    assert missing_name(parse(path, b"cart.mean(cart.map)\n"), error) == name


SUITE = """import unittest
from shop import (
    made_up as alias,
    total,
)
from nowhere import thing

ROWS = [alias(1)]


def helper():
    return ROWS


def test_through_helper():
    assert helper()


def test_thing():
    assert thing


class Hooked(unittest.TestCase):
    def setUp(self):
        self.cart = alias()

    def test_after_hook(self):
        self.assertTrue(self.cart)


class Plain(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([]), 0)
"""


@pytest.mark.parametrize(
    ("name", "emptied"),
    [("made_up", {"test_through_helper", "test_after_hook"}), ("nowhere", {"test_thing"})],
)
def test_a_name_goes_with_all_that_needs_it_and_no_line_moves(name, emptied):
    trimmed = trim.without_users_of(parse("test_exam.py", SUITE.encode()), name)
    assert {test.name for test in trimmed.emptied} == emptied
    assert name not in ast.dump(ast.parse(trimmed.data))
    assert trimmed.data.decode().splitlines()[-1:] == SUITE.splitlines()[-1:]
    assert trimmed.data.count(b"\n") == SUITE.count("\n")
    assert b"    total,\n" in trimmed.data


def result(test_id, name, line):
    return Result(test_id, "failed", "pytest", name, "tests/t.py", line)


TWINS = [
    result("tests.t.A.test_one", "test_one", 2),
    result("tests.t.B.test_one", "test_one", 5),
    result("tests/t.py::test_rows[1.5]", "test_rows", 9),
    result("tests/t.py::test_rows[2]", "test_rows", 9),
    result("tests/t.py::cache > adds 1.5, twice", "adds 1.5, twice", 12),
]


@pytest.mark.parametrize(
    ("claim", "lines"),
    [
        ("tests.t.B.test_one", [5]),
        ("tests/t.py::B::test_one", [5]),
        ("tests/t.py::test_one", []),
        ("other.py::test_rows", []),
        ("t.py::test_rows", [9, 9]),
        ("tests/t.py::test_rows[2]", [9]),
        ("./tests/t.py::adds 1.5, twice", [12]),
        ("`A.test_one`, test_rows", [2, 9, 9]),
    ],
)
def test_a_line_names_just_the_tests_that_it_means(claim, lines):
    assert [test.line for test in criteria.tests_named(claim, TWINS)] == lines
