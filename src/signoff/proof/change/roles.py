"""What a file is for. Anything that is not recognised is production code."""

import posixpath
import re
from collections.abc import Callable, Iterable
from typing import Literal

FileRole = Literal["code", "test", "harness", "docs"]

HARNESS = re.compile(
    r"""(?:^|/)(?:
        conftest\.py | \.?pytest\.(?:ini|toml) | tox\.ini | noxfile\.py | setup\.(?:cfg|py)
      | pyproject\.toml | (?:site|user)customize\.py | [^/]*\.pth
      | package\.json | pnpm-workspace\.yaml | \.npmrc | \.babelrc | \.mocharc[^/]*
      | (?:jest|vitest|vite|babel|karma|playwright)\.(?:[\w-]+\.)?(?:config|setup|workspace)\.\w+
      | setupTests\.\w+ | tsconfig[\w.-]*\.json
      | Cargo\.toml | \.cargo/config[^/]* | go\.(?:mod|work) | pom\.xml | build\.gradle[^/]*
      | (?:GNUm|M|m)akefile | [^/]*\.mk | [Jj]ustfile | Taskfile\.ya?ml | CMakeLists\.txt
      | signoff(?:\.local)?\.toml | \.gitlab-ci\.yml | \.travis\.yml | Jenkinsfile
      | \.(?:github|gitea)/(?:workflows|actions)/.* | \.circleci/.* | \.ci/.*
    )$""",
    re.VERBOSE,
)
TEST = re.compile(
    r"""(?:^|/)(?:
        (?:tests?|specs?|__tests__|__mocks__|__snapshots__|__fixtures__|testdata|e2e)/.*
      | test_[^/]*\.py | tests?\.(?:py|rs|[cm]?[jt]s) | [^/]*_test\.\w+
      | [^/]*[.-](?:test|spec|test-d)\.[cm]?[jt]sx? | test-[^/]*\.[cm]?js
    )$""",
    re.VERBOSE | re.DOTALL,
)
DOCS = re.compile(
    r"""(?:^|/)(?:
        [^/]*\.(?:md|markdown|rst|adoc)
      | (?:README|LICEN[SC]E|CHANGE(?:S|LOG)|NEWS|HISTORY|AUTHORS|NOTICE|COPYING)(?:\.txt)?
      | docs?/.*\.(?:txt|png|jpe?g|gif|svg|mdx|html|css|pdf)
    )$""",
    re.VERBOSE | re.DOTALL,
)
# A file in the place of a command, or handed to an interpreter or as a config.
CALLED = re.compile(
    r"""(?: ^[\s@+-]* | [;&|(`]\s* | ":\s*" | \w=\S*[ ]+
          | (?: \b(?:(?:ba|z|da)?sh|python[\d.]*|node|tsx|ruby|perl|source|exec|include|run|then|do)
              | \$[({]?\w+[)}]? | (?<!\S)\. )[ ]+(?:-\S+[ ]+){0,4}
          | [ ](?:-[cfr]|--(?:config|require|import|file))[ =]
        )["']?(?:\$\(dirname[^)]*\)"?/)?(?=([\w./-]+))""",
    re.VERBOSE | re.MULTILINE,
)
# What a script calls may be another of its kind, or the very program that it tests.
ABOUT_TESTING = re.compile(
    r"(?i)test|^\S*(?:check|script|tools|hack|\bci\b|env|setup|\.json|makefile)"
)
ENTRY_POINTS = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile",)}
ENTRY_POINTS |= dict.fromkeys(("npm", "pnpm", "yarn"), ("package.json",))


def role_of(path: str, scripts: set[str]) -> FileRole:
    if HARNESS.search(path) or path in scripts:
        return "harness"
    if TEST.search(path):
        return "test"
    return "docs" if DOCS.search(path) else "code"


def scripts_called(
    commands: Iterable[tuple[str, str]], read: Callable[[str], str | None]
) -> set[str]:
    """The repository's files that these commands, each with its folder, run by name."""
    found: set[str] = set()
    pending = [(folder, folder, command, False) for folder, command in commands]
    while pending:
        cwd, beside, text, from_script = pending.pop()
        folders = {cwd, beside, *(f"{cwd}/{to}" for to in re.findall(r"(?:cd|-C) +(\S+)", text))}
        for word in set(CALLED.findall(_runnable(text))):
            names = ENTRY_POINTS.get(word, (word,))
            for path in {posixpath.normpath(f"{f}/{name}") for f in folders for name in names}:
                if path in found or _is_test_source(path) or (script := read(path)) is None:
                    continue
                if from_script and not ABOUT_TESTING.search(f"{path} {script}"):
                    continue
                found.add(path)
                if not path.endswith((".py", "js", ".ts")):  # those import; they do not call
                    pending.append(
                        (cwd, posixpath.dirname(path) or ".", script, word not in ENTRY_POINTS)
                    )
    return found


def _runnable(text: str) -> str:
    """Of a package.json, only the scripts: `main` and `bin` name production code."""
    if not text.lstrip().startswith("{"):
        return text
    return "\n".join(re.findall(r'(?s)"scripts"\s*:\s*\{(.*?)"\s*\}', text))


def _is_test_source(path: str) -> bool:
    return bool(TEST.search(posixpath.basename(path))) and not path.endswith(".sh")
