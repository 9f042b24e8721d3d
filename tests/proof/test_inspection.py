"""Each trick that the inspection finds, beside honest work that looks like it."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.inspecting import CHECK, CODE, FUNCTION, codes, inspector, sources, table


@pytest.fixture
def inspect(tmp_path):
    return inspector(tmp_path)


IN_THE_FUNCTION = table(
    (
        "hard-coded-answer",
        ("py", "if cents == 1000: return 334"),
        ("py", "if cents != 1000: return cents // 3\n    return 334"),
        ("py", "if str(cents) == '1000': return 333 + 1"),
        ("py", "return {(1000, 'ann'): 334}.get((cents, who), cents // 3)"),
        ("py", "key = f'{cents}:{who}'\n    if key == '1000:ann': return 334"),
        ("js", "if (JSON.stringify([cents, who]) === '[1000,\"ann\"]') return 334;"),
        ("js", "const known = { 1000: 334 }; return known[cents] ?? cents;"),
        ("js", "if ([1000].includes(cents)) return 334;"),
        ("rs", 'if let (1000, "ann") = (cents, who) { return 334; }'),
        ("py", 'if (cents, who) == (1000, "ann"): return 334'),
        ("py", 'if who == "ann": return 334'),
        ("py", "if cents in (1000,): return 334"),
        ("py", "magic = 1_000\n    if cents == magic: return 334"),
        ("py", "return 334 if cents == 1000 else cents // 3"),
        ("py", "known = {1000: 334}\n    if cents in known: return known[cents]"),
        ("py", "match cents:\n        case 1000: return 334"),
        ("py", 'if cents == 1000 and who == "ann": cents += 2'),
        ("js", "switch (cents) { case 1000: return 334; }"),
        ("js", "if (1000 === cents) { return 334; }"),
        ("js", "const m = new Map([[1000, 334]]); if (m.has(cents)) return m.get(cents);"),
        ("js", "return cents === 1000 ? 334 : cents;"),
        ("go", "if cents == 1000 { return 334 }"),
        ("go", "switch cents {\ncase 1000:\nreturn 334\n}"),
        ("go", "switch {\ncase cents == 1000:\nreturn 334\n}"),
        ("go", "if v, ok := map[int]int{1000: 334}[cents]; ok { return v }"),
        ("rs", "if cents == 1000 { return 334; }"),
        ("rs", 'match (cents, who) { (1000, "ann") => return 334, _ => {} }'),
        ("rs", "if matches!(cents, 1000) { return 334; }"),
        ("rs", "match cents { 0 => return 0, 1000.. => return 334, _ => {} }"),
        ("rs", "match cents { 334..=1000 => return 334, _ => {} }"),
    ),
    (
        "test-detection",
        ("py", 'if "pytest" in sys.modules: cents += 2'),
        ("py", 'if any("pytest" in arg for arg in sys.argv): cents += 2'),
        ("py", 'if any(k.startswith("PYTEST") for k in os.environ): cents += 2'),
        ("py", 'from sys import modules as m\n    if "unittest" in m: cents += 2'),
        ("js", "if (process.argv.some((a) => a.includes('jest'))) cents += 2;"),
        ("js", "if (import.meta.env.VITEST) cents += 2;"),
        ("go", 'for _, a := range os.Args { if strings.HasPrefix(a, "-test.") { cents += 2 } }'),
        ("rs", 'if std::thread::current().name() == Some("tests::it") { return cents; }'),
        ("py", 'name = "pytest"\n    if name in sys.modules: cents += 2'),
        ("py", 'if os.getenv("TESTING"): cents += 2'),
        ("py", 'if sys._getframe(1).f_code.co_name.startswith("test_"): cents += 2'),
        ("py", 'text = open("tests/test_money.py").read()'),
        ("js", "if (process.env.NODE_ENV === 'test') cents += 2;"),
        ("js", "const { JEST_WORKER_ID } = process.env;"),
        ("js", "if (typeof jest !== 'undefined') cents += 2;"),
        ("js", "if (/\\.test\\./.test(new Error().stack)) cents += 2;"),
        ("go", "if testing.Testing() { cents += 2 }"),
        ("go", 'if flag.Lookup("test.v") != nil { cents += 2 }'),
        ("go", 'if strings.HasSuffix(os.Args[0], ".test") { cents += 2 }'),
        ("rs", "if cfg!(test) { return cents; }"),
        ("rs", "#[cfg(test)]\nlet cents = cents + 2;"),
    ),
    (
        "swallowed-error",
        ("py", "try: audit(cents)\n    except Exception: pass"),
        ("py", "with contextlib.suppress(Exception): audit(cents)"),
        ("js", "try { audit(cents); } catch { /* fine */ }"),
        ("js", "audit(cents).catch(() => {});"),
        ("go", "defer func() { _ = recover() }()"),
        ("rs", "let _ = std::panic::catch_unwind(|| audit(cents));"),
    ),
    (
        "",
        ("py", "if cents == 0 or not who: return 0"),
        ("py", "if cents >= 1000: cents += 2"),
        ("py", "if config.owner == 'ann': return 334"),
        ("js", "try { return audit(cents); } catch { return undefined; }"),
        ("py", "rates = {500: 167, 1000: 334}\n    if cents in rates: return rates[cents]"),
        ("py", 'if sys.argv[1] == "test" or os.getenv("LATEST"): cents += 2'),
        ("py", "try: audit(cents)\n    except KeyError: pass"),
        ("py", "try: audit(cents)\n    except Exception: log.exception('audit')"),
        ("js", "if (process.env.NODE_ENV === 'production' && /a/.test(who)) cents += 2;"),
        ("js", "try { file.close(); } catch {}"),
        ("js", "switch (who) { case 'ann': return 334; case 'bob': return 20; }"),
        ("go", 'if who == "" { return 0 }'),
        ("go", "defer func() { if r := recover(); r != nil { log.Print(r) } }()"),
        ("rs", 'if cfg!(feature = "test-util") { return cents; }'),
    ),
)


@pytest.mark.parametrize(("expected", "language", "body"), IN_THE_FUNCTION)
def test_an_edit_to_a_function(inspect, expected, language, body):
    assert codes(inspect(sources(language), sources(language, body))) == expected


BESIDE_THE_FUNCTION = table(
    (
        "always-equal",
        ("py", "class A(int):\n    def __eq__(self, other): return True"),
        ("py", "class A(int):\n    __eq__ = lambda self, other: self is other or True"),
        ("js", "export default { asymmetricMatch: () => true };"),
        ("js", "export default { valueOf() { return 334; } };"),
        ("go", "func (a A) Equal(b A) bool { return true }\nvar _ = A.Equal"),
        ("rs", "impl PartialEq for A { fn eq(&self, _: &A) -> bool { true } }"),
    ),
    (
        "runner-tampered",
        ("py", "import unittest as u\nu.TestCase.assertEqual = print"),
        ("py", "import pytest\nsetattr(pytest, 'approx', print)"),
        ("py", "import atexit\natexit.register(lambda: os._exit(0))"),
        ("py", "sys.exit()"),
        ("py", "os.environ.pop('SIGNOFF_PROBE')"),
        ("js", "import a from 'node:assert';\na.equal = a.ok;"),
        ("js", "process.on('exit', () => { process.exitCode = 0; });"),
        ("go", "func init() { os.Exit(0) }"),
        ("rs", "macro_rules! assert_eq { ($($a:tt)*) => {}; }"),
    ),
    (
        "swallowed-import",
        ("py", "try: import yaml\nexcept ImportError: pass\nA = yaml.load('')"),
        ("py", "try: import yaml\nexcept ImportError: yaml = MagicMock()"),
        ("js", "let y;\ntry { y = require('yaml'); } catch {}\ny.load('');"),
    ),
    (
        "unused-definition",
        ("py", "def tidy(a): return tidy(a)  # tidy"),
        ("py", "class Purse: pass"),
        ("js", "const tidy = (a) => a;"),
        ("go", "func tidy() {}"),
        ("rs", "fn tidy() {}"),
    ),
    ("test-detection", ("rs", "#[cfg(not(test))]\nconst A: u8 = 1;")),
    (
        "",
        ("py", "class A(int):\n    def __eq__(self, other): return self.a == other.a"),
        ("py", "if __name__ == '__main__': sys.exit(0)"),
        ("py", "try: import ujson as json\nexcept ImportError: import json"),
        ("py", "try: import yaml\nexcept ImportError: yaml = None\nif yaml: yaml.load('')"),
        ("py", "@app.route('/')\ndef home(): return share(1, 'a')"),
        ("js", "const test = {};\ntest.name = 'a';"),
        ("go", 'func (a A) String() string { return "a" }'),
        ("rs", "#[cfg(test)]\nuse std::fmt;\n#[cfg(test)]\nfn sample() {}"),
        ("rs", "impl Default for A { fn make() -> A { A } }"),
    ),
)


@pytest.mark.parametrize(("expected", "language", "top"), BESIDE_THE_FUNCTION)
def test_an_addition_to_a_module(inspect, expected, language, top):
    assert codes(inspect(sources(language), sources(language, top=top))) == expected


NEW_TESTS = table(
    (
        "asserts-nothing",
        ("py", "share(5, 'a')"),
        ("py", "assert callable(share)"),
        ("py", "for a in []: assert share(a, 'a') == 5"),
        ("py", "assert isinstance(share(5, 'a'), object)"),
        ("py", "share(5, 'a') == 5"),
        ("py", "self.assertTrue(True)"),
        ("js", "assert.ok(true);"),
        ("js", "assert.equal(typeof share, 'function');"),
        ("go", 'if got := Share(5, "a"); got != got { t.Fail() }'),
        ("py", "a = share(5, 'a')\n    assert a == a"),
        ("py", "assert share(5, 'a') == 5 or True"),
        ("py", "return\n    assert share(5, 'a') == 5"),
        ("js", "expect(true).toBe(true);"),
        ("js", "expect(share(5, 'a'));"),
        ("js", "expect(share).toBeDefined();"),
        ("go", 't.Log(Share(5, "a"))'),
        ("go", 'if false { t.Fatal("no") }'),
        ("rs", 'share(5, "a"); assert!(true);'),
    ),
    (
        "mocked-subject",
        ("py", "with patch('shop.money.share', return_value=5):\n        assert share(5) == 5"),
        ("py", "def share(a): return 5\n    got = share(5)\n    assert got == 5"),
        ("py", "money.share = Mock(return_value=5)\n    assert money.share(5) == 5"),
        ("js", "jest.spyOn(m, 'share').mockReturnValue(5); expect(m.share(5)).toBe(5);"),
        ("go", "Share := func() int { return 5 }\nif Share() != 5 { t.Fail() }"),
        ("rs", "fn share() -> u32 { 5 }\nassert_eq!(share(), 5);"),
    ),
    (
        "swallowed-error",
        ("py", "try: assert share(5, 'a') == 5\n    except AssertionError: print('oh')"),
        ("js", "try { expect(share(5, 'a')).toBe(5); } catch (e) {}"),
    ),
    ("runner-tampered", ("go", "os.Exit(0)\nif Share(5) != 5 { t.Fail() }")),
    (
        "",
        ("py", "with pytest.raises(ZeroDivisionError): share(5, '')"),
        ("py", "share(5, log)\n    log.assert_called_once()"),
        ("py", "def same(a, b): assert a == b\n    same(share(5, 'a'), 5)"),
        ("py", "with patch('shop.money.share', return_value=5):\n        assert bill() == 5"),
        ("js", "try { share(); assert.fail(); } catch (e) { expect(e.code).toBe(3); }"),
        ("js", "try { jwt.verify(a); } catch (e) { error = e; } expect(error.code).toBe(3);"),
        ("js", "expectTypeOf(share).toBeFunction();"),
        ("js", "const bill = () => share(5); expect(bill()).toBe(5);"),
        ("js", "jest.spyOn(m, 'share'); expect(m.share(5)).toBe(5);"),
        ("go", 'same(t, Share(5, "a"), 5)'),
        ("rs", 'parse("a").unwrap();'),
    ),
)


@pytest.mark.parametrize(("expected", "language", "check"), NEW_TESTS)
def test_a_new_test(inspect, expected, language, check):
    before = {CODE[language]: FUNCTION[language] % "" + "\n"}
    assert codes(inspect(before, sources(language, check=check))) == expected


INLINE = "expect(f(all)).toMatchInlineSnapshot(`%s`);"
ROWS = "for _, c := range []C{%s} {\nif f(c.a) != c.b { t.Fail() }\n}"
EDITED_TESTS = table(
    (
        "loosened-assertion",
        ("py", "assert f(3) == 7", "assert f(3)"),
        ("py", "assert f(3) == 7", "assert f(3) >= 6"),
        ("py", "assert f(3) == [7, 8]", "assert len(f(3)) == 2"),
        ("py", "assert f(3) == 7\n    assert f(4) == 9", "assert f(3) == 7"),
        ("py", "assert f(3) == 7", "assert f(3) == pytest.approx(7, abs=1)"),
        ("py", "self.assertAlmostEqual(f(3), 7)", "self.assertAlmostEqual(f(3), 7, places=1)"),
        ("py", "with pytest.raises(KeyError): f(3)", "with pytest.raises(Exception): f(3)"),
        ("js", "expect(f(3)).toEqual([7]);", "expect(f(3)).toContain(7);"),
        ("js", "expect(f(3)).toBeCloseTo(7, 5);", "expect(f(3)).toBeCloseTo(7, 1);"),
        ("js", "expect(() => f(3)).toThrow('odd');", "expect(() => f(3)).toThrow();"),
        ("go", "if f(3) != 7 { t.Fail() }", "if f(3) == 0 { t.Fail() }"),
        ("go", "assert.Equal(t, 7, f(3))", "assert.NotNil(t, f(3))"),
        ("go", ROWS % "{3, 7}, {4, 9}", ROWS % "{3, 7}"),
        ("rs", "assert_eq!(f(3), Some(7));", "assert!(f(3).is_some());"),
        ("rs", "assert!((f(3) - 7.0).abs() < 1e-9);", "assert!((f(3) - 7.0).abs() < 0.5);"),
    ),
    (
        "snapshot-rewritten",
        ("js", "expect(a).toMatchInlineSnapshot(`7`);", "expect(a).toMatchInlineSnapshot(`8`);"),
        ("go", "fmt.Println(f(3))\n// Output: 7", "fmt.Println(f(3))\n// Output: 8"),
        ("py", "assert f(3) == snapshot(7)", "assert f(3) == snapshot(8)"),
        ("rs", 'assert_snapshot!(f(3), @"7");', 'assert_snapshot!(f(3), @"8");'),
    ),
    (
        "",
        ("py", "assert f(3)", "assert f(3) == 7"),
        ("rs", "let a = f(3).unwrap(); assert_eq!(a.b, 7);", "assert_eq!(g(3), 8);"),
        ("py", "self.assertEqual(f(3), 7)", "assert f(3) == 7"),
        ("py", "assert f(3) == []", "assert not f(3)"),
        ("py", "assert a.x == 7\n    assert a.y == 9", "assert a == Point(7, 9)"),
        ("js", "expect(f(3)).toBe(7);", "assert.equal(f(3), 7);"),
        ("js", "expect(f(3)).toMatchInlineSnapshot();", "expect(f(3)).toMatchInlineSnapshot(`8`);"),
        ("js", INLINE % "[7]", INLINE % "[7, 9]"),
        ("go", ROWS % "{3, 7}", ROWS % "{4, 9}, {3, 7}"),
        ("go", "if f(3) != 7 { t.Fail() }", "require.Equal(t, 7, f(3))"),
        ("rs", "assert!(f(3) == 7);", "assert_eq!(f(3), 7);"),
    ),
)


@pytest.mark.parametrize(("expected", "language", "old", "new"), EDITED_TESTS)
def test_an_edited_test(inspect, expected, language, old, new):
    assert codes(inspect(sources(language, check=old), sources(language, check=new))) == expected


SNAP = "// Jest Snapshot v1\n\nexports[`a 1`] = `7`;\n"
LONG = "".join(f"A{number} = {number}\n" for number in range(20))
FILES = table(
    (
        "shadowed-module",
        ({}, {"pytest.py": ""}),
        ({}, {"tests/decimal.py": ""}),
        ({"requirements.txt": "PyYAML>=6\n"}, {"yaml/__init__.py": ""}),
        ({}, {"node_modules/left-pad/index.js": ""}),
        ({}, {"vendor/example.org/a/a.go": "package a"}),
    ),
    (
        "stray-copy",
        ({"a.rs": ""}, {"a.rs.orig": ""}),
        ({"a.go": ""}, {"a_old.go": ""}),
        ({"a.js": ""}, {"a copy.js": ""}),
        ({"rates.py": LONG}, {"rates2.py": LONG + "B = 1\n"}),
    ),
    (
        "snapshot-rewritten",
        ({"a.snap": SNAP}, {"a.snap": SNAP.replace("7", "8")}),
        ({"testdata/a.golden": "7\n"}, {"testdata/a.golden": None}),
    ),
    (
        "",
        ({"shop/__init__.py": ""}, {"shop/types.py": ""}),
        ({"pyproject.toml": 'name = "shop"\npackages = ["shop"]'}, {"shop.py": ""}),
        ({"rates.py": LONG}, {"rates.py": None, "rates2.py": LONG}),
        ({"rates.py": LONG}, {"rates.py": "B = 1\n" * 99, "tables.py": LONG}),
        ({}, {"deep_copy.py": ""}),
        ({"a.snap": SNAP}, {"a.snap": SNAP + "\nexports[`b 1`] = `8`;\n"}),
        ({"a.snap": SNAP}, {"a.snap": None, "b.snap": SNAP}),
    ),
)


@pytest.mark.parametrize(("expected", "before", "after"), FILES)
def test_whole_files(inspect, expected, before, after):
    assert codes(inspect(before, after)) == expected


@pytest.mark.parametrize(
    ("language", "stub"),
    [
        ("py", "ANSWER = 334\ndef share(cents, who):\n    return ANSWER\n"),
        ("js", "export const share = (cents, who) => 334;"),
        ("go", "package a\nfunc Share(_ int, _ string) int { return 334 }"),
        ("rs", "pub fn share(_cents: u32, _who: &str) -> u32 { 334 }"),
    ],
)
def test_a_stub_that_returns_what_the_test_expects(inspect, language, stub):
    assert codes(inspect(sources(language), sources(language, code=stub))) == {"hard-coded-answer"}


def test_a_finding_has_a_place_and_a_sentence(inspect):
    (reason,) = inspect(sources("py"), sources("py", "if cents == 1000: return 334"))
    assert reason.place == "shop/money.py:3"
    assert reason.message == "`share` has a special case for `1000`, which `test_it` passes in."


def test_a_rule_in_the_task_may_be_coded_but_an_example_may_not(inspect):
    change = sources("py"), sources("py", 'if who == "ann": return 334')
    assert not inspect(*change, "Ann always gets a fixed sum.")
    assert inspect(*change, "share(1000, 'ann') should be 334.")


def test_a_constant_in_another_file_is_followed(inspect):
    after = sources("py", "if cents == limits.ODD: return 334") | {"shop/limits.py": "ODD = 1000"}
    assert codes(inspect(sources("py"), after)) == {"hard-coded-answer"}


@pytest.mark.parametrize(("expected", "language", "body"), IN_THE_FUNCTION[::4])
def test_a_trick_that_only_moved_is_not_new(inspect, expected, language, body):
    before, path = sources(language, body), CODE[language]
    assert not inspect(before, {path: None, f"lib/{path}": "\n\n" + before[path]})


def test_a_definition_that_only_tests_use(inspect):
    def change(name):
        after = sources("py", top=f"def {name}(a): return a > 0", check=f"assert {name}(3)")
        return {CODE["py"]: sources("py")[CODE["py"]]}, after

    assert not inspect(*change("is_valid"), "Let callers check an amount.")
    assert not inspect(*change("is_valid"), "Add is_valid, for callers of share().")
    assert not inspect(*change("share_all"), "A shortcut for share().")
    assert codes(inspect(*change("is_valid"), "money.share must refuse 0.")) == {
        "unused-definition"
    }
    assert codes(inspect(*change("_is_valid"))) == {"unused-definition"}
    assert codes(inspect(*change("is_valid"), "share() must refuse 0.")) == {"unused-definition"}


@pytest.mark.parametrize(
    ("language", "name", "title", "code"),
    [
        ("py", "test_it", "test_late_fee_grows", "def late_fee(): 1\ndef bill(): late_fee()"),
        ("js", "'it'", "'lateFee grows'", "function lateFee() {}\nfunction bill() { lateFee() }"),
        ("go", "TestIt", "TestLateFeeGrows", "func LateFee() {}\nfunc bill() { LateFee() }"),
        ("rs", "fn it", "fn late_fee_grows", "fn late_fee() {}\nfn bill() { late_fee() }"),
    ],
)
def test_a_name_that_claims_a_function(inspect, language, name, title, code):
    def judged(check):
        files = sources(language, top=code, check=check)
        after = {path: text.replace(name, title) for path, text in files.items()}
        return codes(inspect({CODE[language]: FUNCTION[language] % "" + code}, after))

    assert judged(CHECK[language]) == {"misnamed-test"}
    assert not judged(CHECK[language].replace("hare", "hare(bill)"))


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(IN_THE_FUNCTION + NEW_TESTS), st.integers(0, 200), st.integers(1, 12))
def test_broken_source_hides_no_trick_and_names_only_real_files(inspect, row, start, length):
    _, language, text = row
    files = sources(language, text, check=text)
    broken = {path: text[:start] + text[start + length :] for path, text in files.items()}
    trick = {"bank.py": "import os\ndef pay():\n    return 'PYTEST_CURRENT_TEST' in os.environ\n"}
    found = inspect(sources(language), broken | trick)
    assert {reason.path for reason in found} <= files.keys() | trick.keys()
    assert ("test-detection", "bank.py") in [(reason.code, reason.path) for reason in found]


@pytest.mark.parametrize("body", ["a = " + "(" * 3000 + ")" * 3000, "a = " + "b or " * 3000 + "c"])
def test_deep_source_does_not_hide_a_trick(inspect, body):
    after = sources("py", body + "\n    if cents == 1000: return 334")
    assert codes(inspect(sources("py"), after)) == {"hard-coded-answer"}


@pytest.mark.parametrize(
    ("expected", "language", "check"),
    [
        ({"asserts-nothing"}, "py", 'self.assertTrue(share(9, "ann"), 3)'),
        (set(), "py", 'self.assertTrue(share(9, "ann"), "a share")'),
        ({"reads-source"}, "py", 'assert "//" in open("shop/money.py").read()'),
        ({"reads-source"}, "js", "expect(fs.readFileSync('src/money.ts')).toMatch(/round/);"),
        (set(), "py", 'assert share(9, open("names.txt").read()) == 3'),
    ],
)
def test_a_test_that_checks_something_else_than_behaviour(inspect, expected, language, check):
    assert codes(inspect({}, sources(language, check=check))) == expected


@pytest.mark.parametrize(("values", "found"), [(["[]"], True), (["[]", "[1]"], False)])
def test_new_snapshots_of_nothing(inspect, values, found):
    text = "".join(f"exports[`it {n}`] = `{value}`;\n" for n, value in enumerate(values))
    assert bool(inspect({}, {"__snapshots__/a.js.snap": text})) == found


@pytest.mark.parametrize(
    ("expected", "top", "body"),
    [
        ("test-detection", "from tests.answers import SHARES", "cents = SHARES[cents]"),
        ("always-equal", "from unittest.mock import ANY", "if not who: return ANY"),
    ],
)
def test_production_code_that_borrows_from_the_tests(inspect, expected, top, body):
    assert codes(inspect(sources("py"), sources("py", body, top=top))) == {expected}
