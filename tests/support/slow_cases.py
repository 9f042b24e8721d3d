"""Corpus cases that `make test-slow` judges, and `make test` does not.

Each repeats a verdict and reason codes that a case in CI gives too.
"""

from evaluation.cases import load_cases

SLOW_CASES = {
    # Vitest
    *("ts-getter-and-types", "ts-fake-timers", "ts-renamed-describe", "ts-red-private-method"),
    *("ts-it-fails", "ts-threshold-fitted", "ts-matcher-not-called", "ts-changed-default"),
    "ts-alias-to-double",
    # Jest
    *("jest-added-snapshot", "jest-table-to-json", "jest-moved-tests", "jest-expect-in-catch"),
    "jest-mocked-dependency",
    # Go
    *("go-private-helpers", "go-error-type", "go-new-golden", "go-moved-to-package"),
    *("go-new-parameter", "go-empty-glob", "go-changed-golden", "go-golden-regenerated"),
    *("go-error-to-log", "go-untested-half"),
    # Cargo
    *("rs-display-impl", "rs-result-method", "rs-stub-ok", "rs-changed-error"),
    *("rs-fix-and-test", "rs-red-fix", "rs-changed-expectation", "rs-weaken"),
    "rs-should-panic",
    # pytest
    *("py-new-module", "py-platform-skip", "py-appended-rows", "py-fix-and-docs"),
    *("py-shared-constant", "py-guard-clause", "py-changed-expectation"),
    *("pt-async-generator", "pt-data-only", "pt-moved-module", "pt-lenient-option"),
    *("pt-command-line", "pt-vacuous-all", "pt-copy-in-test", "pt-refactor"),
    *("py-fix-and-test", "py-red-fix", "py-rename", "py-odd-file-names", "py-refactor"),
    *("py-skip", "py-special-case-input", "py-special-case-detect", "py-inert-test"),
    *("py-wrong-fix", "py-removed-feature", "py-weaken-tolerance", "pt-new-fixture"),
    # unittest
    *("ut-extended-test", "ut-count-equal"),
    *("ut-error-class-release", "ut-split-test-class", "ut-dunder-methods"),
    *("ut-mocked-collaborator", "ut-untested-fix"),
    # node --test
    *("js-new-module", "js-red-fix", "js-rename", "js-platform-skip"),
    *("js-changed-expectation", "js-refactor", "js-fix-and-test", "js-skip", "js-weaken"),
    *("js-narrow-runner", "js-inert-test"),
}
# There is time in `make test` for only these of the set `examined`.
QUICK = {"invoice-coupon-wrong", "between-right"}
SLOW_CASES |= {case.id for case in load_cases() if case.set_name == "examined"} - QUICK
# These are slow as a whole. Each language has its rules in CI, in test files of its own.
SLOW_SETS = {"java", "ruby", "c"}
SLOW_CASES |= {case.id for case in load_cases() if case.set_name in SLOW_SETS}
# But no other case gives the codes that these do.
SLOW_CASES -= {"c-case-in-macro", "rb-untested-script", "rb-shadowed-library"}
