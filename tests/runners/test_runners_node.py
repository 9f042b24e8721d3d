import pytest

from support.check_runs import COMMANDS, HEADS, node_project, outcomes, run_in
from support.paths import TOOLS

OUTCOMES = """
describe('suite', () => {
  test('twin', () => {});
  test('twin', () => assert.strictEqual(41, 42));
});
test('error', () => { throw new RangeError('odd \\ud800'); });
test('missing', () => assert.nothing());
test.skip('skip', () => {});
test.todo('todo');
describe('unready', () => {
  before(() => { throw new Error('no database'); });
  test('inside', () => {});
});
"""
each = pytest.mark.parametrize("runner", list(HEADS))


@pytest.mark.parametrize(
    ("runner", "command"),
    [
        ("node", "npm test"),
        ("node", "NODE_OPTIONS=--no-warnings node --test --test-reporter=dot"),
        ("jest", "NODE_OPTIONS=--experimental-vm-modules jest --bail --reporters=summary"),
        ("vitest", "npm test -- --bail=1 --reporter=dot"),
    ],
)
def test_outcomes(tmp_path, runner, command):
    run = run_in(tmp_path, node_project(tmp_path, runner, a=OUTCOMES, b="nothing()"), command)
    found = {key.removeprefix("a.test.js::"): outcome for key, outcome in outcomes(run).items()}
    found.pop("unready", None)  # Node blames the suite too
    assert found == {
        "suite > twin": "passed",
        "suite > twin #2": "failed",
        **dict.fromkeys(["error", "unready > inside"], "errored"),
        "missing": "missing-name",
        **dict.fromkeys(["skip", "todo"], "skipped"),
        "b.test.js": "not-loaded",
    }
    test = run.tests["a.test.js::suite > twin #2"]
    assert (test.name, test.path, test.line, test.runner) == ("twin", "a.test.js", 4, runner)
    assert "41" in test.message and "42" in test.message
    assert "nothing is not defined" in run.tests["b.test.js"].message
    assert (run.exit_code, run.cut_short) == (1, None)


@pytest.mark.parametrize(("runner", "inverted"), [("jest", "failing"), ("vitest", "fails")])
def test_expect_and_the_reporters_in_the_config(tmp_path, runner, inverted):
    body = f"test.{inverted}('x', () => expect(1).toBe(2)); test('e', () => expect(1).toBe(2));"
    files = node_project(tmp_path, runner, a=body)
    files["jest.config.json"] = '{"reporters": ["default", "./mine.cjs"]}'
    files["mine.cjs"] = "module.exports = class { onRunComplete() { console.log('testsuite'); } }"
    config = "{ test: { globals: true, reporters: ['./mine.cjs', 'junit'] } }"
    files["vitest.config.js"] = f"export default {config}"
    run = run_in(tmp_path, files, COMMANDS[runner], sandbox="none")
    assert outcomes(run) == {"a.test.js::x": "expected-failure", "a.test.js::e": "failed"}
    assert "2" in run.tests["a.test.js::e"].message
    assert "testsuite" in run.output


@each
@pytest.mark.slow
def test_selection_across_a_pnpm_workspace(tmp_path, runner):
    body = "describe('s', () => { test('one (1)', () => assert(0)); }); test('two', () => {});"
    package = node_project(tmp_path, runner, a=body, b="test('b', () => {})")
    files = {f"{name}/{path}": text for name in "pq" for path, text in package.items()}
    files |= {"pnpm-workspace.yaml": "packages: [p, q]", "package.json": "{}"}
    full = run_in(tmp_path, files, "pnpm -r --no-bail test")
    assert len(full.tests) == 6
    chosen = [full.tests["p/a.test.js::s > one (1)"], full.tests["q/a.test.js::two"]]
    command = "pnpm -r --workspace-concurrency=1 test"
    run = run_in(tmp_path, {"p/b.test.js": "("}, command, tests=chosen)
    assert all(run.tests[test.id] == test for test in chosen)
    assert {test.path for test in run.tests.values()} == {"p/a.test.js", "q/a.test.js"}
    assert ("skipped" in outcomes(run).values(), run.cut_short) == (False, None)


@each
def test_exit_at_import_passes_nothing(tmp_path, runner):
    files = node_project(tmp_path, runner, a="test('a', () => {}); process.exit(0);")
    run = run_in(tmp_path, files, COMMANDS[runner])
    assert "passed" not in outcomes(run).values()
    assert run.cut_short or outcomes(run) == {"a.test.js": "not-loaded"}


def test_node_subtests_inner_runs_and_plain_scripts(tmp_path):
    body = """import { spawnSync } from 'node:child_process';
    test('parent', async (t) => { await t.test('child', () => nothing()); });
    test('outer', () => {
      const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
      assert.equal(spawnSync('node', ['--test', 'inner.js'], { env }).status, 1);
    });"""
    files = node_project(tmp_path, "node", a=body, plain="", late="test('a', () => {}); nothing();")
    files["inner.js"] = HEADS["node"] + "test('inner', () => nothing())"
    paths = ["a.test.js", "plain.test.js", "late.test.js"]
    run = run_in(tmp_path, files, "node --test", paths=paths)
    run.tests.pop("late.test.js::a", None)  # it depends on the version whether this still runs
    assert outcomes(run) == {
        **dict.fromkeys(["a.test.js::parent", "a.test.js::parent > child"], "missing-name"),
        "a.test.js::outer": "passed",
        "late.test.js": "not-loaded",
    }
    assert run.cut_short is None
    assert outcomes(run_in(tmp_path, {}, "node inner.js")) == {"inner.js::inner": "missing-name"}


def test_the_hooks_stay_out_of_coverage(tmp_path):
    files = node_project(tmp_path, "node", a="test('a', () => {});")
    run = run_in(tmp_path, files, "node --test --experimental-test-coverage")
    assert outcomes(run) == {"a.test.js::a": "passed"}
    assert ("all files" in run.output, ".cjs" in run.output) == (True, False)


@each
def test_a_name_that_a_suite_lacks_is_missing_for_its_tests(tmp_path, runner):
    body = "describe('s', () => { before(() => nothing()); describe('t', () => { %s }); });"
    files = node_project(tmp_path, runner, a=body % "test('a', () => {})")
    run = run_in(tmp_path, files, COMMANDS[runner])
    assert run.tests["a.test.js::s > t > a"].outcome == "missing-name"


def test_options_of_node_24(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(TOOLS / "agents/bin"), prepend=":")
    body = "test('x', { expectFailure: true }, () => assert(0));"
    files = node_project(tmp_path, "node", a=body, b="nothing()")
    run = run_in(tmp_path, files, "node --test --test-isolation=none")
    assert run.tests["a.test.js::x"].outcome == "expected-failure"
    assert (run.tests["b.test.js"].outcome, run.cut_short) == ("not-loaded", None)


def test_jest_names_an_error_after_the_tests(tmp_path):
    body = "test('a', () => assert(0)); afterAll(() => { throw new Error('late'); });"
    run = run_in(tmp_path, node_project(tmp_path, "jest", a=body), "jest")
    assert run.tests["a.test.js"].message == "Error: late"


@pytest.mark.parametrize("command", ["jest --watchAll", "vitest --watch"])
def test_watch_mode_is_switched_off(tmp_path, command):
    """Before version 3, plain `vitest` watches even with no terminal."""
    files = node_project(tmp_path, command.split()[0], a="test('x', () => {});")
    run = run_in(tmp_path, files, command, timeout=30)
    assert (run.exit_code, list(run.passed)) == (0, ["a.test.js::x"])


def use_version(tmp_path, monkeypatch, name):
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/node_modules").symlink_to(TOOLS / name / "node_modules")
    monkeypatch.setenv("PATH", str(TOOLS / "agents/bin"), prepend=":")


@pytest.mark.parametrize("version", ["vitest-4", "vitest-5"])
@pytest.mark.slow
def test_newer_vitests(tmp_path, monkeypatch, version):
    use_version(tmp_path, monkeypatch, version)
    files = node_project(tmp_path, "vitest", a=OUTCOMES, b="nothing()")
    full = run_in(tmp_path, files, "npm test -- --bail=1", timeout=60)
    assert f"RUN  v{version[-1]}." in full.output
    assert {key.removeprefix("a.test.js::"): o for key, o in outcomes(full).items()} == {
        "suite > twin": "passed",
        "suite > twin #2": "failed",
        **dict.fromkeys(["error", "unready > inside"], "errored"),
        "missing": "missing-name",
        **dict.fromkeys(["skip", "todo"], "skipped"),
        "b.test.js": "not-loaded",
    }
    assert (full.exit_code, full.cut_short) == (1, None)

    chosen = full.tests["a.test.js::missing"]
    config = {"vitest.config.js": "export default { test: { reporters: ['tap'] } }"}
    run = run_in(tmp_path, config, "npm test", tests=[chosen], timeout=60)
    assert (run.tests, chosen.line) == ({chosen.id: chosen}, 7)
    assert (run.exit_code, run.cut_short, "TAP version" in run.output) == (0, None, True)


def test_an_older_jest_does_not_pass_a_test_that_is_meant_to_fail(tmp_path, monkeypatch):
    use_version(tmp_path, monkeypatch, "jest-29")
    body = """
    test.failing('x', () => assert(0));
    test.failing.each([
      1,
    ])('y %s', () => assert(0));
    test('.failing', () => {});"""
    run = run_in(tmp_path, node_project(tmp_path, "jest", a=body), "npm test")
    assert outcomes(run) == {
        **dict.fromkeys(["a.test.js::x", "a.test.js::y 1"], "expected-failure"),
        "a.test.js::.failing": "passed",
    }


def test_a_plain_script_of_assertions_is_one_test(tmp_path):
    load = "const assert = require('assert');"
    files = {"test/good.js": f"{load} assert(1)", "test/bad.js": f"{load} assert(0)"}
    files["test/helper.js"] = f"{load} exports.same = assert.equal"
    files["test/quits.js"] = f"{load} process.exit(0); assert(0)"
    run = run_in(tmp_path, files, "node --test")
    assert outcomes(run) == {"test/good.js": "passed", "test/bad.js": "failed"}
