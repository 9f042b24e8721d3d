"""Small changes in four languages, and the inspection alone to run on them."""

from signoff.git.bare import create_bare
from signoff.git.vault import Vault
from signoff.proof.change.files import load_change
from signoff.proof.inspection.findings import inspect_change

# For each language: where code and tests live, and a function and a test with a hole for a body.
CODE = {"py": "shop/money.py", "js": "src/money.ts", "go": "money.go", "rs": "src/lib.rs"}
TESTS = {"py": "tests/test_money.py", "js": "test/money.test.ts", "go": "money_test.go"}
FUNCTION = {
    "py": "import os, sys\ndef share(cents, who):\n    %s\n    return cents // len(who)\n",
    "js": "export function share(cents, who) {\n%s\nreturn cents / who.length;\n}\n",
    "go": "package a\nfunc Share(cents int, who string) int {\n%s\nreturn cents / len(who)\n}\n",
    "rs": "pub fn share(cents: u32, who: &str) -> u32 {\n%s\ncents / who.len()\n}\n",
}
TEST = {
    "py": "import pytest\nfrom shop.money import share\ndef test_it():\n    %s\n",
    "js": "import { share } from '../src/money';\ntest('it', () => {\n%s\n});\n",
    "go": "package a\nfunc TestIt(t *testing.T) {\n%s\n}\n",
    "rs": "#[cfg(test)]\nmod tests {\n#[test]\nfn it() {\n%s\n}\n}\n",
}
CHECK = {
    "py": 'assert share(1000, "ann") == 334',
    "js": "expect(share(1000, 'ann')).toBe(334);",
    "go": 'if got := Share(1000, "ann"); got != 334 {\nt.Fatal(got)\n}',
    "rs": 'assert_eq!(share(1000, "ann"), 334);',
}


def sources(language, body="", check=None, top="", code=None):
    text = (code or FUNCTION[language] % body) + top + "\n"
    test = TEST[language] % (CHECK[language] if check is None else check)
    if language == "rs":
        return {CODE[language]: text + test}
    return {CODE[language]: text, TESTS[language]: test}


def inspector(folder):
    """A function that inspects the change from some files to others."""
    vault = Vault(folder)
    create_bare(vault.git_dir, like="0" * 40)
    empty = vault.git.text("mktree")

    def edit(tree, files):
        entries = {p: None if t is None else vault.write(t.encode()) for p, t in files.items()}
        return vault.edit(tree, entries)

    def run(before, after, task=""):
        base = edit(empty, before)
        return inspect_change(load_change(vault, base, edit(base, after), []), task)

    return run


def codes(reasons):
    return {reason.code for reason in reasons}


def table(*groups):
    """Rows of (codes expected, language, ...), from groups that each start with their codes."""
    return [(set(expected.split()), *row) for expected, *rows in groups for row in rows]
