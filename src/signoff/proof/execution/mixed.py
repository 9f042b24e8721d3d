"""Trees that mix the two sides of a change."""

from signoff.code.languages.base import Source
from signoff.code.tests import inline_tests
from signoff.proof.change.doctests import old_examples
from signoff.proof.execution.variants import Variants


def old_code(variants: Variants) -> str:
    """The new tests and harness on the base's production code."""
    files = variants.change.with_role("code")
    tree = variants.change.vault.edit(
        variants.change.snapshot, {file.path: file.old for file in files}
    )
    return variants.variant(_mixed(variants, new_code=False), tree)


def old_tests(variants: Variants, harness: set[str]) -> str:
    """The base's tests, and its version of these harness files, on the new production code."""
    files = [file for file in variants.change.files if file.role == "test" or file.path in harness]
    tree = variants.change.vault.edit(
        variants.change.snapshot, {file.path: file.old for file in files}
    )
    return variants.variant(_mixed(variants, new_code=True), tree)


def _mixed(variants: Variants, *, new_code: bool) -> dict[str, bytes]:
    """Production files that hold tests, with one side's code and the other side's tests."""
    mixed = {}
    for file in variants.change.with_role("code"):
        old, new = file.old_source, file.new_source
        if old and new and (file.new if new_code else file.old):
            code, tests = (new, old) if new_code else (old, new)
            edits = old_examples(file) if new_code else []
            if _inline_text(code) != _inline_text(tests):
                edits += [(start, end, "") for start, end in inline_tests(code)]
                edits.append((len(code.text), len(code.text), _inline_text(tests)))
            if edits:
                mixed[file.path] = code.edited(edits)
    return mixed


def _inline_text(source: Source) -> str:
    return "".join(f"\n{source.text[start:end]}\n" for start, end in inline_tests(source))
