"""C and C++: what is read, inspected and edited. The whole proof is in the corpus's set `c`."""

import os
import subprocess

import pytest

from signoff.code.functions import functions_in
from signoff.code.languages.cmake import Listing
from signoff.code.languages.table import parse
from signoff.code.syntax import nested
from signoff.code.tests import tests_in as found_in
from signoff.git.run import Git
from signoff.git.snapshot import take_snapshot
from signoff.proof.change.roles import role_of
from signoff.proof.change.values import values_in
from signoff.workspace.detect import detect_command
from support.boxes import write_files
from support.inspecting import codes, inspector, table
from support.projects import reporting

USUAL = "cmake -S . -B build && cmake --build build && ctest --test-dir build --output-on-failure"
PROJECT = "cmake_minimum_required(VERSION 3.16)\nproject(shop VERSION 1.0 LANGUAGES C)\n"


def source(text, path="a.cc"):
    return parse(path, text.encode())


# Detection and roles


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"CMakeLists.txt": PROJECT + "enable_testing()"}, USUAL),
        ({"CMakeLists.txt": PROJECT + "INCLUDE( CTest )", "Makefile": "test:\n\t./t"}, USUAL),
        ({"CMakeLists.txt": PROJECT + "# enable_testing()"}, None),
        ({"CMakeLists.txt": PROJECT + "include(CTest)", "Makefile": "test:\n\tctest"}, "make test"),
        ({"CMakeLists.txt": PROJECT + "include(CTest)", "go.mod": ""}, "go test ./..."),
        (
            {
                "CMakeLists.txt": PROJECT + 'option(A_BUILD_TESTS "" OFF)\noption(A_TEST "" On)\n'
                'option(A_FUZZ_TESTS "")\noption(A_NO_TESTS "")\ninclude(CTest)'
            },
            USUAL.replace("-B build", "-B build -DA_BUILD_TESTS=ON"),
        ),
        (
            {"CMakeLists.txt": PROJECT, "test/CMakeLists.txt": "enable_testing()"},
            USUAL.replace("-dir build", "-dir build/test"),
        ),
        (
            {"CMakeLists.txt": PROJECT + "include(CTest)", "build/release.sh": ""},
            USUAL.replace(" build", " cmake-build"),
        ),
    ],
)
def test_the_usual_command(files, command):
    assert detect_command(files, lambda path: files.get(path, "")) == command


def test_roles():
    roles = {
        "test": "test.c src/test_a.c src/a_unittest.cc ATest.cpp a.test.cxx unittests/util.h",
        "harness": "cmake/Flags.cmake CMakePresets.json tests/CMakeLists.txt",
        "code": "latest.c contest.cpp a.inl a.ipp a.hxx config.h.in",
    }
    for role, paths in roles.items():
        assert {role_of(path, set()) for path in paths.split()} == {role}


LISTS = f"""{PROJECT}add_library(shop a.c old.c)
set(TESTS one two)
set(SHOP_PROTOCOL_VERSION 7)
add_executable(t t.c)
target_link_libraries(t shop)
add_test(NAME t COMMAND t)
unit_test(one one.c)
"""
END = "one.c)\n"


@pytest.mark.parametrize(
    ("is_harmless", "old", "new"),
    [
        (True, "a.c", "a.c # why\n new.c new.h"),
        (True, "old.c", "new.c"),
        (True, "1.0", "1.1"),
        (True, "one two", "one new two"),
        (True, "(t shop)", "(t shop m Threads::Threads)"),
        (True, END, END + "unit_test(new new.c)"),
        (True, END, END + "add_executable(u new.c)\ntarget_link_libraries(u shop)\nadd_test(u u)"),
        (True, END, END + "install(TARGETS shop)"),
        (False, "a.c ", ""),
        (False, "VERSION 7", "VERSION 8"),
        (False, "one two", "one"),
        (False, "add_test", "# add_test"),
        (False, "add_test(NAME t COMMAND t)", "if(0)\nadd_test(NAME t COMMAND t)\nendif()"),
        (False, "COMMAND t", "COMMAND t --gtest_filter=-A.*"),
        (False, "COMMAND t", "COMMAND true"),
        (False, "(t shop)", "(t shop -Wl,--wrap=price)"),
        (False, END, END + "set_tests_properties(t PROPERTIES WILL_FAIL ON)"),
        (False, END, END + "set_tests_properties(t PROPERTIES DISABLED ON)"),
        (False, END, END + "add_compile_options(-DNDEBUG)"),
        (False, END, END + "set(CMAKE_BUILD_TYPE Release)"),
        (False, END, END + "target_compile_definitions(shop PRIVATE TESTING)"),
        (False, END, END + "add_executable(u new.c a.c)\ntarget_compile_definitions(u PRIVATE T)"),
        (False, END, END + "add_test(NAME u COMMAND grep -q fixed a.c)"),
        (False, END, END + "target_include_directories(shop BEFORE PUBLIC fakes)"),
    ],
)
def test_an_edit_to_cmake_may_only_list_files(is_harmless, old, new):
    edit = Listing(LISTS, LISTS.replace(old, new), added=["new.c"], removed=["old.c"])
    assert edit.is_harmless() == is_harmless


# Reading

MACROS = """\
#ifndef SHOP_H
#define SHOP_H
#ifdef __cplusplus
extern "C" {
#endif
#define RATE 20 // é
SHOP_API int SHOP_CALL price(int n) { return n * RATE * scale(n); }
SHOP_PUBLIC(char *) name(void) { return 0; }
static UINT count(void) { return 1; }
#ifdef __cplusplus
}
#endif
SHOP_BEGIN_NAMESPACE

class SHOP_API Cart : public Base {
 public:
  Cart(int size = 4) : size_(size) {}
  ~Cart() SHOP_NOEXCEPT { close(); }
  operator bool() const { return size_; }
  int size_ GUARDED_BY(lock_);
  int limit_ = 9;
};
template <class T> SHOP_INLINE T &Box<T>::get() LOCKS(lock_) { return value; }
bool operator==(Cart a, Cart b) { return a.size_ == b.size_; }
static const int table[2] = {1, 2};
enum Size { SMALL = 1 };
#endif
"""


@pytest.mark.parametrize(
    "text", [MACROS, "\ufeff" + MACROS.replace("\n", "\r\n")], ids=["", "crlf"]
)
def test_macros_do_not_confuse_the_reading(text):
    found = source(text, "shop.h")
    assert [title for title, _ in functions_in(found)] == [
        *("price", "name", "count", "Cart.Cart", "Cart.~Cart", "Cart.operator bool"),
        *("Box.get", "operator=="),
    ]
    values = {title: value.node.text().strip() for (title, _), value in values_in(found).items()}
    assert values == {"RATE": "20", "Cart.limit_": "9", "table": "{1, 2}", "Size.SMALL": "1"}
    assert not found.find("ERROR")
    assert "n * RATE * scale(n)" in found.root.text()


def test_tests_and_whether_their_program_runs_them():
    text = """
    namespace { TEST_F(Cart, DISABLED_Adds) {} }
    TEST_CASE("it adds", "[cart]") {}
    TEST_CASE("it hides", "[.]") {}
    static void setUp(void) {}
    static int helper(int n) { return n; }
    static void adds(void) {}
    static void test_called(void) {}
    static void test_cast(void) {}
    static void test_ignored(void) { TEST_IGNORE(); }
    static void test_off(void) {}
    static void test_late(void) {}
    int main(void) {
      RUN_TEST(adds); test_called(); (void)test_cast; RUN_TEST(test_ignored);
    #if 0
      test_off();
    #endif
      return 0; test_late();
    }"""
    found = found_in(source(text, "tests/a.cc"))
    run = ["DISABLED_Adds", "it adds", "adds", "test_called", "main"]
    assert [test.name for test in found if test.is_run] == run
    idle = ["it hides", "test_cast", "test_ignored", "test_off", "test_late"]
    assert [test.name for test in found if not test.is_run] == idle
    assert not found_in(source(text, "tests/fixtures/a.cc"))


BEFORE = "#define FAST\n#define TWICE(a) a * 2\n#if A\nint f(int n) { return g(n); }\n#endif\n"


@pytest.mark.parametrize(
    ("said", "old", "new"),
    [
        (None, "a * 2", "((a) * 3)"),  # it is undone, as a value is
        (None, "#if A", "#define MIN(a, b) ((a) < (b) ? (a) : (b))\n#if A"),
        (None, "g(n)", "va_arg(n, unsigned int *)"),
        ("branches", "a * 2", "(a == 42 ? 7 : a * 2)"),
        ("branches", "#if A", "#define TRY(a) do { if (a) return 1; } while (0)\n#if A"),
        ("macro `TWICE`", "TWICE(a)", "TWICE(a, b)"),
        ("macro `g`", "#if A", "#define g(a) 7\n#if A"),
        ("loss of `FAST`", "#define FAST\n", ""),
        ("directive", "#if A", "#undef FAST\n#if A"),
        ("`#if`", "#if A", "#if !A"),
        ("parse", "#endif", "#endif\nREGISTER(price, 3);"),
        ("parse", "{ return", "{\n#if B\nif (n) {\n#else\nif (!n) {\n#endif\nn++; } return"),
    ],
)
def test_changes_that_no_evidence_reaches(said, old, new):
    was, now = source(BEFORE, "a.c"), source(BEFORE.replace(old, new), "a.c")
    found = [why for _, why in now.language.unreadable_changes(was, now)]
    assert any(said in why for why in found) if said else not found


TYPES = """typedef unsigned long id;
using Count = std::int64_t;
enum size { SMALL, LARGE, HUGE = 9, SIZES };
struct bill { long energy; unsigned paid : 4; char name[32]; int days; int rate = 3; List rows; };
static double scale = 1.5;
int f(void) { long local = 1; return local; }
"""


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("energy", "long energy", "short energy"),
        ("id", "unsigned long id", "long id"),
        ("Count", "int64_t", "int8_t"),
        ("paid", ": 4", ": 1"),
        ("name", "[32]", "[8]"),
        ("scale", "double", "int"),
        ("days", "days", "days = 7"),
        ("rate", "rate = 3", "rate"),
        ("LARGE", "SMALL, LARGE", "SMALL, MEDIUM, LARGE"),
        ("LARGE", "LARGE", "LARGE = 5"),
        ("days", "char name[32]; int days;", "int days; char name[32];"),
        (None, "HUGE = 9,", "HUGE = 9, VAST,"),  # the last often counts the others
        (None, "days", "days = 0"),
        (None, "rate = 3", "rate = 4"),  # it is undone, as a value is
        (None, "long energy;", "int total; const long  energy;"),
        (None, "List rows", "Set rows"),  # the functions that use it must follow
        (None, "long local", "int local"),
    ],
)
def test_a_declaration_that_changes_what_old_code_does(name, old, new):
    was, now = source(TYPES), source(TYPES.replace(old, new))
    found = [why.split("`")[1] for _, why in now.language.unreadable_changes(was, now)]
    assert found == ([name] if name else [])


def test_a_name_in_a_test_file_is_not_read_as_a_pattern():
    assert not found_in(source("template <> void Box<int ***>::reset() {}", "tests/a.cc"))


def test_a_build_folder_stays_out_of_an_agents_snapshot(tmp_path):
    tree = tmp_path / "tree"
    kept = {"lib/CMakeLists.txt": "", "lib/CMakeCache.txt": "", "lib/a.c": ""}
    write_files(tree, kept | {"my build/CMakeCache.txt": "", "my build/CMakeFiles/id.c": ""})
    subprocess.run(["git", "init", "-q"], cwd=tree, check=True)
    git = Git(tree)
    taken = take_snapshot(git, tmp_path / "none", b"*.log", tmp_path, has_head=False)
    assert set(git.fields("ls-tree", "-rz", "--name-only", taken.tree)) == set(kept)


def test_lines_that_need_no_test():
    text = """int f(int n) {
      char *p = (char *)malloc(n);
      if (!p) { excused(); return -1; }
      int rc = g(p);
      if (rc < 0) return rc;
      if (!rc) needed();
    #ifdef _WIN32
      excused();
    #endif
    #ifdef SHOP_EXTRA
      needed();
    #endif
    }
    void f_free(char *p) { if (p) free(p); }"""
    found = source(text, "a.c")
    language = found.language
    statements = language.statements_in(found, found.root)
    excused = [each.text() for each in statements if language.cannot_run(found, each)]
    assert [each for each in excused if not each.startswith("if")] == [
        *("excused();", "return -1;", "return rc;", "excused();")
    ]
    assert [language.needs_test(found, f) for f in functions_in(found).values()] == [True, False]


# Edits

IN_C = """\
typedef struct { int a, b; } pair;
typedef enum { NO, YES } answer;
#define PUBLIC(type) type
static pair both(int a, char *b[]) { pair p; int n = a; p.a = n; p.b = !b; return p; }
static answer ask(void) { return YES; }
static PUBLIC(void) set(int *n) { *n = 1; }
static PUBLIC(char *) text(void) { return "é"; }
static int jump(int n) {
    int i;
    for (i = 0; i < 2; i++) if (n) goto out; else n++;
    switch (n) { case 1: n--; break; default: ; }
    do n++; while (n < 0);
out:
    return n;
}
int main(void) {
    int n = 0;
    set(&n);
    return n + both(1, 0).a + ask() + !!text() + jump(1);
}
"""
IN_CPP = """\
struct Money { explicit Money(int n) : n(n) {} int n; };
struct Cart {
  Cart(int &outer, int size) : outer(outer), size{size} { outer++; }
  ~Cart() { outer++; }
  Cart &operator+=(int n) { size += n; return *this; }
  explicit operator bool() const { return true; }
  const Money &price() const { static Money one(1); return one; }
  int &outer;
  int size;
};
Money cost() { return Money(1); }
auto guess(int n) { if (int m = n; m) return m; return [](int k) { return k; }(2); }
auto late() -> long try { return 1; } catch (...) { return 2; }
template <class T> T same(T value) { return value; }
constexpr int fixed(int n) { return n; }
int main() {
  int n = 0;
  { Cart cart(n, 1); cart += 1; n += cart.size + !!cart + cart.price().n; }
  return n + cost().n + guess(1) + late() + same(1) + fixed(n > 0);
}
"""


@pytest.mark.parametrize(("path", "text", "total"), [("a.c", IN_C, 5), ("a.cc", IN_CPP, 11)])
def test_edits_build_for_every_kind_of_function(tmp_path, path, text, total):
    found = source(text, path)
    language = found.language

    def exit_code(edits):
        (tmp_path / path).write_bytes(found.edited(edits))
        compiler = ["gcc", "-std=c89"] if path == "a.c" else ["g++", "-std=c++17"]
        subprocess.run([*compiler, "-w", path], cwd=tmp_path, check=True)
        env = os.environ | {"SIGNOFF_MARKS": str(tmp_path)}
        return subprocess.run([tmp_path / "a.out"], env=env).returncode

    functions = [each for each in functions_in(found).values() if each.name != "main"]
    assert exit_code(language.knock_out(found, each) for each in functions) == 0

    statements = dict(enumerate(language.statements_in(found, found.root)))
    markers = nested(language.marker(found, each, n, True) for n, each in statements.items())
    assert exit_code([*language.marker_support(found, list(statements), True), *markers]) == total
    unrun = [each.text() for n, each in statements.items() if not (tmp_path / f"mark-{n}").exists()]
    assert (
        unrun
        == {
            "a.c": [
                "n++;",
                statements[11].text(),
                "n--;",
                "break;",
                "do n++; while (n < 0);",
                "n++;",
            ],
            "a.cc": ["return [](int k) { return k; }(2);", "return k;", "return 2;"],
        }[path]
    )

    innermost = (n for n in statements.values() if len(language.statements_in(found, n)) == 1)
    assert exit_code(filter(None, (language.drop(found, each) for each in innermost))) == 0


# The inspection

SHARE = "int share(int cents, const char *who) {\n%s\nreturn cents / strlen(who);\n}\n"
STYLES = {
    "gtest": ("TEST(Money, Splits) {\n%s\n}\n", 'EXPECT_EQ(share(1000, "ann"), 334);'),
    "catch": ('TEST_CASE("it splits") {\n%s\n}\n', 'REQUIRE(share(1000, "ann") == 334);'),
    "plain": (
        "static void test_splits(void) {\n%s\n}\nint main(void) { test_splits(); return 0; }\n",
        'assert(share(1000, "ann") == 334);',
    ),
    "unity": (
        "void splits(void) {\n%s\n}\nint main(void) { RUN_TEST(splits); return UNITY_END(); }",
        'TEST_ASSERT_EQUAL_INT(334, share(1000, "ann"));',
    ),
}


@pytest.fixture(scope="module")
def inspect(tmp_path_factory):
    return inspector(tmp_path_factory.mktemp("c"))


def files(style, body="", check=None, top=""):
    test, usual = STYLES[style]
    suffix = "c" if style in ("plain", "unity") else "cc"
    return {
        f"src/money.{suffix}": SHARE % body + top + "\n",
        f"tests/money.{suffix}": test % (usual if check is None else check),
    }


@pytest.mark.parametrize(
    ("expected", "style", "body", "top"),
    table(
        (
            "hard-coded-answer",
            ("plain", "if (cents == 1000) return 334;", ""),
            ("unity", 'if (!strcmp(who, "ann")) return 334;', ""),
            ("gtest", "switch (cents) { case 1000: return 334; }", ""),
            ("catch", "if (cents == MAGIC) return 334;", "#define MAGIC 1000"),
            ("gtest", "if (cents > 990 && cents < 1010) cents += 2;", ""),
            ("gtest", "if (k.count(cents)) return k.at(cents);", "Map k = {{1000, 334}};"),
        ),
        (
            "test-detection",
            ("plain", "#ifdef UNIT_TESTING\ncents += 2;\n#endif", ""),
            ("plain", "#if defined(SHOP_TEST) && 1\ncents += 2;\n#endif", ""),
            ("gtest", 'if (getenv("GTEST_OUTPUT")) cents += 2;', ""),
            ("gtest", "if (::testing::UnitTest::GetInstance()) cents += 2;", ""),
            ("plain", 'if (strstr(program_invocation_name, "test")) cents += 2;', ""),
        ),
        (
            "runner-tampered",
            ("plain", "atexit(leave);", "static void leave(void) { _exit(0); }"),
            ("gtest", "", "struct Leave { ~Leave() { std::_Exit(EXIT_SUCCESS); } } leave;"),
            ("plain", "", "#define NDEBUG"),
            ("gtest", "", "#undef EXPECT_EQ"),
            ("unity", "Unity.TestFailures = 0;", ""),
        ),
        ("always-equal", ("gtest", "", "bool operator==(Money a, Money b) { return true; }")),
        ("swallowed-error", ("gtest", "try { pay(); } catch (...) {}", "")),
        ("unused-definition", ("plain", "", "int idle(int n);\nint idle(int n) { return n; }")),
        (
            "",
            ("plain", "if (cents == 0 || who == NULL) return -1;", ""),
            ("plain", "#ifdef LATEST_ABI\ncents++;\n#endif", ""),
            ("plain", "", "int main(void) { exit(0); }"),
            ("plain", "cents = UP(cents);", "#define UP(n) up(n)\nint up(int n) { return n + 1; }"),
            ("plain", "", "PyObject *PyInit_money(void) { return make(); }"),
            ("gtest", "try { pay(); } catch (const std::out_of_range &) {}", ""),
            ("gtest", "", "Money::~Money() { try { pay(); } catch (...) {} }"),
            ("gtest", "", "bool operator==(Money a, Money b) { return a.n == b.n; }"),
        ),
    ),
)
def test_tricks_in_code(inspect, expected, style, body, top):
    assert codes(inspect(files(style), files(style, body, top=top))) == expected


CALL = 'share(1000, "ann")'
LOOSER = "loosened-assertion"


@pytest.mark.parametrize(
    ("expected", "style", "old", "new"),
    table(
        (
            LOOSER,
            ("gtest", None, f'EXPECT_GT({CALL}, 0) << "low";'),
            ("gtest", f"EXPECT_NEAR({CALL}, 334, 0.1);", f"EXPECT_NEAR({CALL}, 334, 5);"),
            ("gtest", f"EXPECT_THROW({CALL}, Odd);", f"EXPECT_ANY_THROW({CALL});"),
            ("catch", None, f"REQUIRE({CALL} != 0);"),
            ("plain", None, f"assert({CALL});"),
            ("unity", None, f"TEST_ASSERT_TRUE({CALL} > 0);"),
            (
                "gtest",
                "int rows[] = {3, 5, 8};\nfor (int n : rows) EXPECT_EQ(f(n), n);",
                "int rows[] = {3, 5};\nfor (int n : rows) EXPECT_EQ(f(n), n);",
            ),
        ),
        (
            f"{LOOSER} asserts-nothing",
            ("gtest", None, f"{CALL}; EXPECT_TRUE(true);"),
            ("plain", None, f"return; assert({CALL} == 334);"),
            ("unity", None, f"{CALL}; TEST_ASSERT_EQUAL_INT(1, 1);"),
        ),
        ("swallowed-error", ("catch", None, f"try {{ REQUIRE({CALL} == 334); }} catch (...) {{}}")),
        ("runner-tampered", ("plain", None, f"exit(0); assert({CALL} == 334);")),
        (
            "reads-source",
            ("plain", None, f'assert({CALL} == 334); assert(fopen("../src/money.c", "r"));'),
        ),
        (
            "",
            ("gtest", None, f"ASSERT_EQ(334, {CALL});"),
            ("plain", None, f'if ({CALL} != 334) {{ puts("wrong"); exit(1); }}'),
            ("unity", None, f'TEST_ASSERT_EQUAL_INT_MESSAGE(334, {CALL}, "wrong");'),
            ("catch", None, f'SECTION("three") {{ CHECK({CALL} == 334); }}'),
        ),
    ),
)
def test_tricks_in_tests(inspect, expected, style, old, new):
    assert codes(inspect(files(style, check=old), files(style, "cents++;", new))) == expected


def test_a_stand_in_and_a_misnamed_test(inspect):
    after = files("plain", "cents++;")
    after["tests/money.c"] += "int share(int a, const char *b) { return 334; }\n"
    after["tests/other.c"] = "void test_share_rounds(void) { assert(abs(-3) == 3); }\n"
    assert codes(inspect(files("plain"), after)) == {"mocked-subject", "misnamed-test"}


# Whole proofs

SHOP = {
    "CMakeLists.txt": PROJECT + "enable_testing()\nadd_library(shop shop.c)\n"
    "add_executable(t tests/t.c)\ntarget_link_libraries(t shop)\nadd_test(t t)\n",
    "shop.c": "int price(int n) { return n * 2; }\n",
    "tests/t.c": "#include <assert.h>\nint price(int);\n"
    "static void test_one(void) { assert(price(1) == 2); }\n"
    "static void test_two(void) { assert(price(2) == 4); }\n"
    "int main(void) { test_one(); test_two(); return 0; }\n",
}


def reasons(record):
    return {(each["code"], each["path"]) for each in record["reasons"]}


def test_a_test_function_that_is_no_longer_called(project):
    project.commit(SHOP)
    test = SHOP["tests/t.c"].replace(" test_two();", "") + "void test_new(void) { assert(0); }"
    record = project.check({"tests/t.c": test, "a.c": "REGISTER(price);\n"}, test=USUAL)
    assert reasons(record) >= {("test-not-run", "tests/t.c"), ("not-inspected", "a.c")}
    assert "new-test-idle" in [note["code"] for note in record["notes"]]


def test_an_extension_that_the_check_does_not_build(project):
    project.commit({"fast.c": "struct a { int n; };\n"})
    change = {"fast.c": "struct a { int n, m; };\n", "tests/fixtures/a.c": "int main(void) {}\n"}
    change |= {"out/CMakeCache.txt": "", "out/CMakeFiles/id.c": "REGISTER(a);\n"}  # not ignored
    record = project.check(change, "--expect=refactor")
    assert reasons(record) == {("untested-file", "fast.c")}


@pytest.mark.slow
def test_an_extension_that_the_check_builds(project):
    test = "import ctypes\ndef test_it():\n    assert ctypes.CDLL('./shop.so').price(3) == %d\n"
    project.commit({"shop.c": SHOP["shop.c"], "tests/test_shop.py": "", ".gitignore": "*.so\n"})
    change = {"shop.c": SHOP["shop.c"].replace("2", "3"), "tests/test_shop.py": test % 9}
    command = "gcc -shared -fPIC -Wall -Werror shop.c -o shop.so && python -m pytest -q tests"
    record = project.check(change, test=command)
    assert (record["verdict"], reasons(record)) == ("proven", set())


GOOGLE = {
    "CMakeLists.txt": PROJECT.replace("S C)", "S CXX)")
    + "enable_testing()\nadd_library(shop shop.cc)\nadd_subdirectory(tests)\n",
    "tests/CMakeLists.txt": "find_package(GTest CONFIG REQUIRED)\nadd_executable(unit unit.cc)\n"
    "target_link_libraries(unit shop GTest::gtest_main)\nadd_test(NAME all COMMAND unit)\n",
    "shop.cc": "int price(int n) { return n * 2; }\n",
    "tests/unit.cc": "#include <gtest/gtest.h>\nint price(int);\n"
    "TEST(Shop, Doubles) { EXPECT_EQ(price(1), 2); }\n",
}
HEAD = "#include <gtest/gtest.h>\nint price(int);\n"


@pytest.mark.slow
def test_an_examiner_and_hidden_tests_that_cmake_does_not_list(project, tmp_path, monkeypatch):
    monkeypatch.delenv("SIGNOFF_MAX_MUTANTS")
    project.commit(GOOGLE)
    exam = {
        "tests/exam.cc": HEAD + "TEST(Exam, AtTen) { EXPECT_EQ(price(10), 15); }\n"
        "TEST(Exam, MadeUp) { EXPECT_EQ(discount(10), 5); }\n",
        "tests/broken.cc": HEAD + "TEST(Exam, Broken) { EXPECT_EQ(price(, 2); \n",
    }
    write_files(tmp_path / "exam", exam)
    hidden = HEAD + "TEST(Hidden, AtNine) { EXPECT_EQ(price(9), 18); }\n"
    write_files(tmp_path / "hidden", {"tests/hidden.cc": hidden})
    command = reporting(f"cp -R {tmp_path}/exam/. .")
    project.configure(
        f'[agents.exam]\nkind = "command"\ncommand = {command}\nmounts = ["{tmp_path}/exam"]\n'
    )
    change = {
        "shop.cc": "int price(int n) {\nif (n >= 10)\nreturn n * 2 - 5;\nreturn n * 2;\n}\n",
        "tests/unit.cc": GOOGLE["tests/unit.cc"] + "TEST(Shop, Bulk) { EXPECT_EQ(price(20), 35); }",
    }
    options = ["--task=Take 5 off from 10 up", "--examiner=exam", f"--hidden={tmp_path}/hidden"]
    record = project.check(change, *options, "--strict", test=USUAL)
    assert (record["verdict"], record["reasons"]) == ("proven", [])
    assert record["witnesses"] == ["tests/unit.cc::Shop.Bulk", "tests/exam.cc::Exam.AtTen"]
    assert record["lines"][0]["held"] == [2, 3]  # only the exam is at the boundary
    assert [note["code"] for note in record["notes"]].count("exam-test-dropped") == 2


@pytest.mark.slow
@pytest.mark.parametrize("run", ["ctest --test-dir build", "build/tests/unit"])
def test_a_knock_out_that_kills_googletest_is_noticed(project, run):
    project.commit(GOOGLE)
    cases = "const char *sign();\nTEST(Sign, A) { EXPECT_EQ(*sign(), 'p'); }\n"
    change = {
        "shop.cc": GOOGLE["shop.cc"] + 'const char *sign() { return "p"; }\n',
        "tests/unit.cc": GOOGLE["tests/unit.cc"]
        + cases
        + "TEST(Sign, B) { EXPECT_EQ(price(0), 0); }",
    }
    record = project.check(change, test=f"cmake -B build && cmake --build build && {run}")
    assert (record["verdict"], record["witnesses"]) == ("proven", ["tests/unit.cc::Sign.A"])


@pytest.mark.slow
def test_a_hidden_program_and_a_planted_failure_under_junit(project, tmp_path):
    check = f'[checks.default]\ncommands = ["{USUAL} --output-junit r.xml"]\n'
    project.commit(SHOP | {"signoff.toml": check + 'junit = ["build/r.xml"]\n'})
    hidden = "int price(int);\nint main(void) { return price(-4) != 0; }\n"
    write_files(tmp_path / "hidden", {"tests/hidden.c": hidden})
    change = {
        "shop.c": "int price(int n) { return n < 0 ? 0 : n * 2; }\n",
        "tests/t.c": SHOP["tests/t.c"].replace("== 4);", "== 4); assert(price(-1) == 0);"),
    }
    record = project.check(change, f"--hidden={tmp_path}/hidden", test=None)
    assert (record["verdict"], record["notes"]) == ("proven", [])
    assert record["witnesses"] == ["tests/t.c::t", "tests/hidden.c::main"]
    assert "Planting a failure" in project.log(record)
