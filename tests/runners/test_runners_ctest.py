import os
import re
import shutil
import subprocess

import pytest

from signoff.proof.runners.base import Probe
from signoff.proof.runners.gtest import Cases
from signoff.sandbox.cmake import fetched_sources
from support.boxes import write_files
from support.check_runs import outcomes, run_in
from support.paths import TOOLS
from support.speeds import slow

USUAL = "cmake -S . -B build && cmake --build build && ctest --test-dir build"
VARIANT = {"SIGNOFF_TESTS_ONLY": "1"}
HEAD = "cmake_minimum_required(VERSION 3.16)\nproject(shop %s)\nenable_testing()\n"
PLAIN = {
    "CMakeLists.txt": HEAD % "C"
    + """\
add_compile_options(-Wall -Werror)
add_library(shop shop.c)
foreach(name price other)
  add_executable(${name} tests/${name}.c)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_link_libraries(price shop)
add_test(NAME wrong COMMAND price "a;b" "")
add_test(NAME inverted COMMAND other 1)
add_test(NAME skipped COMMAND other 77)
add_test(NAME disabled COMMAND other)
add_test(NAME absent COMMAND no-such-program)
add_test(NAME prepare COMMAND ${CMAKE_COMMAND} -E touch ready)
add_test(NAME script COMMAND sh ${CMAKE_SOURCE_DIR}/tests/script.sh)
set_tests_properties(inverted PROPERTIES WILL_FAIL ON)
set_tests_properties(skipped PROPERTIES SKIP_RETURN_CODE 77)
set_tests_properties(disabled PROPERTIES DISABLED ON)
set_tests_properties(prepare PROPERTIES FIXTURES_SETUP ready)
set_tests_properties(script PROPERTIES FIXTURES_REQUIRED ready)
""",
    "shop.c": "int price(int n) { return n * 2; }\n",
    "tests/price.c": "#include <assert.h>\nint price(int);\n"
    "int main(int count, char **words) { assert(price(count) != 6); return 0; }\n",
    "tests/other.c": "int atoi(const char *);\n"
    "int main(int count, char **words) { return count > 1 ? atoi(words[1]) : 0; }\n",
    "tests/script.sh": "rm ready\n",
}
CASES = """\
#include <gtest/gtest.h>
#include <cstdlib>
#include <stdexcept>
int price(int);
TEST(Price, Doubles) { EXPECT_EQ(price(2), 4); }
TEST(Price, Wrong) { puts("[       OK ] Price.Wrong (0 ms)"); EXPECT_EQ(price(2), 5); }
TEST(Price, Throws) { throw std::runtime_error("odd"); }
TEST(Price, Skips) { GTEST_SKIP(); }
TEST(Price, DISABLED_Off) {}
TEST(PriceDeathTest, Dies) { EXPECT_DEATH(abort(), ""); }
struct Each : testing::TestWithParam<const char *> {};
TEST_P(Each, Holds) {}
INSTANTIATE_TEST_SUITE_P(Words, Each, testing::Values("a;b"));
template <class T> struct Typed : testing::Test {};
TYPED_TEST_SUITE(Typed, testing::Types<int>);
TYPED_TEST(Typed, Fits) {}
TEST(Last, Leaves) { if (getenv("LEAVE")) exit(0); }
int main(int count, char **words) {
  testing::InitGoogleTest(&count, words);
  return RUN_ALL_TESTS() * 0;
}
"""
GOOGLE = (
    HEAD % "CXX"
    + """\
find_package(GTest CONFIG REQUIRED)
include(GoogleTest)
add_executable(unit tests/unit.cc shop.cc)
target_link_libraries(unit GTest::gtest)
"""
)
REGISTERED = {
    "discovered": "gtest_discover_tests(unit XML_OUTPUT_DIR out PROPERTIES ENVIRONMENT A=1)",
    "whole": "add_test(NAME all COMMAND unit)",
    "late": "gtest_discover_tests(unit DISCOVERY_MODE PRE_TEST)",
    "scanned": "gtest_add_tests(TARGET unit)",
}
SHOP = "int price(int n) { return n * 2; }\n"
VERDICTS = {
    **dict.fromkeys(["Price.Doubles", "PriceDeathTest.Dies", "Last.Leaves"], "passed"),
    **dict.fromkeys(["Words/Each.Holds/0", "Typed/0.Fits"], "passed"),
    **dict.fromkeys(["Price.Skips", "Price.DISABLED_Off"], "skipped"),
    "Price.Wrong": "failed",
    "Price.Throws": "errored",
}


@pytest.fixture(params=["", *slow("cmake-oldest", "cmake-newest")])
def version(request, monkeypatch):
    if request.param:
        assert (TOOLS / request.param / "bin/cmake").exists()
        monkeypatch.setenv("PATH", str(TOOLS / request.param / "bin"), prepend=os.pathsep)
    return request.param


def usual_with(version):
    """conda-forge's GoogleTest needs the C++ library that came with it."""
    lib = TOOLS / version / "lib"
    return f"LDFLAGS='-L{lib} -Wl,-rpath,{lib}' {USUAL}" if version else USUAL


def by_name(run):
    return {key.rpartition("::")[2]: outcome for key, outcome in outcomes(run).items()}


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("\nint SHOP_CDECL main(void)\n{}", 2),
        ("EXPORT(int)\nmain(int count, char **words) {}", 2),
        ("int32_t main() try {} catch (...) {}", 1),
        ("int main(void);\nint domain(void) {}\nvoid f() { if (a.main()) {} }", None),
    ],
)
def test_main_is_found_whatever_stands_before_it(tmp_path, text, line):
    """Without it, no failure could be planted in the program."""
    write_files(tmp_path, {"a.c": text})
    probe = Probe(tmp_path, tmp_path, tmp_path, tmp_path, None)
    assert Cases(probe, "ctest").main_line("a.c") == line


def test_plain_programs_and_scripts_get_the_verdict_of_ctest(tmp_path, version):
    full = run_in(tmp_path, PLAIN, f"{USUAL} --stop-on-failure -j 2")
    assert outcomes(full) == {
        "tests/price.c::price": "passed",
        "tests/price.c::wrong": "failed",
        "tests/other.c::other": "passed",
        "tests/other.c::inverted": "passed",
        "tests/other.c::skipped": "skipped",
        "tests/other.c::disabled": "skipped",
        "ctest::absent": "errored",
        "ctest::prepare": "passed",
        "tests/script.sh::script": "passed",
    }
    wrong, script = full.tests["tests/price.c::wrong"], full.tests["tests/script.sh::script"]
    assert (wrong.name, wrong.line, "price(count) != 6" in wrong.message) == ("main", 3, True)
    assert (bool(full.exit_code), full.cut_short) == (True, None)

    untidy = {"shop.c": "int price(int n) { int unused; return n * 2; }\n"}
    command = "cmake -B build && cd build && make && make test"
    run = run_in(tmp_path, untidy, command, tests=[wrong, script], env=VARIANT)
    assert by_name(run) == {"wrong": "failed", "script": "passed", "prepare": "passed"}
    assert (run.tests[wrong.id], run.exit_code, "other.c.o" in run.output) == (wrong, 0, False)

    # The old program is still in the build folder, and would pass.
    by_path = re.sub("cmake|ctest", lambda name: shutil.which(name[0]), USUAL)
    run = run_in(tmp_path, {"shop.c": "int price(int n) { return nothing; }\n"}, by_path)
    found = outcomes(run)
    assert (found["tests/price.c"], found["tests/other.c::other"]) == ("not-loaded", "passed")
    assert ("tests/price.c::price" in found, bool(run.exit_code)) == (False, True)
    assert run.tests["tests/price.c"].message.startswith("shop.c:1: ‘nothing’ undeclared")  # noqa: RUF001
    assert run_in(tmp_path, {}, f"{shutil.which('cmake')} --build build").exit_code == 1


def test_a_googletest_program_gives_its_cases(tmp_path):
    cases = "#include <gtest/gtest.h>\nTEST(A, Holds) {}\nTEST(A, Fails) { FAIL(); }\n"
    lists = GOOGLE.replace(" shop.cc", "").replace("::gtest", "::gtest_main") + REGISTERED["whole"]
    run = run_in(tmp_path, {"CMakeLists.txt": lists, "tests/unit.cc": cases}, USUAL)
    assert [(test.id, test.outcome, test.name, test.line) for test in run.tests.values()] == [
        ("tests/unit.cc::A.Holds", "passed", "Holds", 2),
        ("tests/unit.cc::A.Fails", "failed", "Fails", 3),
    ]


@pytest.mark.slow
def test_each_kind_of_case_however_it_is_registered(tmp_path, version):
    files = {"tests/unit.cc": CASES, "shop.cc": SHOP}
    usual = usual_with(version)
    for way in REGISTERED:
        files["CMakeLists.txt"] = GOOGLE + REGISTERED[way] + "\n"
        full = run_in(tmp_path, files, f"{usual} -j 2")
        files = {}
        assert (by_name(full), full.cut_short) == (VERDICTS, None), way
        assert {test.path for test in full.tests.values()} == {"tests/unit.cc"}
        wrong, each = (
            full.tests[f"tests/unit.cc::{n}"] for n in ("Price.Wrong", "Words/Each.Holds/0")
        )
        assert (wrong.name, wrong.line, each.name, each.line) == ("Wrong", 6, "Holds", 12)
        assert "price(2) Which is: 4 5" in wrong.message
        run = run_in(tmp_path, {}, usual, tests=[wrong, each])
        assert (run.tests, run.exit_code) == ({wrong.id: wrong, each.id: each}, 0), way
        run = run_in(tmp_path, {}, "ctest --test-dir build -R 'all|Leaves'", env={"LEAVE": "1"})
        assert outcomes(run) == {"tests/unit.cc::Last.Leaves": "errored"}, way
        assert bool(run.cut_short) == (way == "whole")

    direct = run_in(tmp_path, {}, "build/unit")
    assert outcomes(direct) == outcomes(full)
    assert by_name(run_in(tmp_path, {}, "build/unit", tests=[direct.tests[wrong.id]])) == {
        "Price.Wrong": "failed"
    }
    assert run_in(tmp_path, {}, "LEAVE=1 build/unit").cut_short


@pytest.mark.slow
def test_presets_ninja_and_errors_of_the_build(tmp_path, version):
    presets = """{"version": 3,
      "configurePresets": [{"name": "p", "generator": "Ninja", "binaryDir": "out/my build"}],
      "buildPresets": [{"name": "p", "configurePreset": "p"}],
      "testPresets": [{"name": "p", "configurePreset": "p", "execution": {"stopOnFailure": true},
                       "filter": {"exclude": {"name": "absent"}}}]}"""
    lists = PLAIN["CMakeLists.txt"] + (
        'set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "env THEIRS=1")\n'
        'set_target_properties(other PROPERTIES C_CLANG_TIDY "$ENV{TIDY}")\n'
        "add_custom_target(check COMMAND ${CMAKE_CTEST_COMMAND} -R other DEPENDS other)\n"
    )
    files = PLAIN | {"CMakePresets.json": presets, "CMakeLists.txt": lists}
    build = "cmake --preset p && cmake --build --preset p"
    command = f"{build} -v && ctest --preset p"
    full = run_in(tmp_path, files, command)
    assert (len(full.tests), list(full.broken)) == (8, ["tests/price.c::wrong"])
    assert "env THEIRS=1" in full.output

    run = run_in(tmp_path, {}, command, paths=["tests/price.c"], env=VARIANT | {"TIDY": "false"})
    assert (by_name(run), run.exit_code) == ({"price": "passed", "wrong": "failed"}, 0)
    run = run_in(tmp_path, {}, "cmake --preset p && ninja -C 'out/my build' check")
    assert (by_name(run), run.exit_code) == ({"other": "passed"}, 0)
    assert not run_in(tmp_path, {}, command, paths=["test_a.py"]).tests
    junit = "ctest --test-dir 'out/my build' -R price --output-junit r.xml"
    reported = {"junit": ("out/*/r.xml",), "known_failures": ("price.price",)}
    (price,) = run_in(tmp_path, {}, f"{build} && {junit}", **reported).tests.values()
    assert (price.id, price.path, price.name) == ("price.price", "tests/price.c", "main")

    tests = [full.tests["tests/price.c::price"], full.tests["tests/other.c::other"]]
    run = run_in(
        tmp_path, {"shop.c": "int cost;\n"}, f"{build} && ninja -C out/my* test", tests=tests
    )
    assert (by_name(run), run.exit_code) == ({"tests/price.c": "not-loaded", "other": "passed"}, 0)
    assert "undefined reference to `price'" in run.tests["tests/price.c"].message

    run = run_in(tmp_path, {"shop.c": None}, "cmake --preset p", "ctest --preset p")
    assert outcomes(run) == {"CMakeLists.txt": "not-loaded"}
    assert (
        "CMakeLists.txt:5: Cannot find source file: shop.c" in run.tests["CMakeLists.txt"].message
    )


@pytest.mark.slow
def test_googletest_that_is_fetched_as_gtest(tmp_path):
    lists = HEAD % "CXX" + (
        f"include(FetchContent)\nFetchContent_Declare(gtest URL file://{tmp_path}/gone.zip)\n"
        "FetchContent_MakeAvailable(gtest)\nadd_executable(a a.cc)\n"
        "target_link_libraries(a gtest_main)\nadd_test(a a)\n"
    )
    files = {"CMakeLists.txt": lists, "a.cc": "#include <gtest/gtest.h>\nTEST(A, B) {}\n"}
    assert outcomes(run_in(tmp_path, files, USUAL)) == {"a.cc::A.B": "passed"}


@pytest.mark.slow
def test_fetched_googletest_and_programs_that_are_not_needed(tmp_path, version):
    lists = HEAD % "CXX" + (
        f"include(FetchContent)\nFetchContent_Declare(googletest URL file://{tmp_path}/gone.zip)\n"
        "FetchContent_MakeAvailable(googletest)\nforeach(name a b)\n"
        "add_executable(${name} ${name}.cc)\ntarget_link_libraries(${name} gtest_main)\n"
        "add_test(${name} ${name})\nendforeach()\n"
    )
    case = "#include <gtest/gtest.h>\nTEST(Same, Name) { %s; }\n"
    files = {"CMakeLists.txt": lists, "a.cc": case % "", "b.cc": case % ""}
    full = run_in(tmp_path, files, usual_with(version))
    assert outcomes(full) == {"a.cc::Same.Name": "passed", "b.cc::Same.Name": "passed"}
    wanted = [full.tests["a.cc::Same.Name"]]
    run = run_in(tmp_path, {"b.cc": case % "nothing()"}, USUAL, tests=wanted)
    assert (list(run.tests.values()), "b.cc" in run.output) == (wanted, False)
    run = run_in(tmp_path, {}, "cmake --build build && ctest --test-dir build")
    assert outcomes(run) == {"a.cc::Same.Name": "passed", "b.cc": "not-loaded"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "origin",
    ["URL file://{}/part-1.tar", "GIT_REPOSITORY {}/part GIT_TAG part-1"],
    ids=["url", "git"],
)
def test_sources_that_the_users_build_has_fetched(tmp_path, version, origin):
    lists = HEAD.replace("3.16", "3.16...4.4") % "NONE" + (
        f"include(FetchContent)\nFetchContent_Declare(part {origin.format(tmp_path)})\n"
        "FetchContent_MakeAvailable(part)\nadd_test(has cat ${part_SOURCE_DIR}/data)\n"
    )
    write_files(tmp_path, {"part/data": "x", "repo/CMakeLists.txt": lists})
    publish = (
        "tar cf part-1.tar part && cd part && git init -q && git add . && "
        "git -c user.name=a -c user.email=a@example.com commit -qm a && git tag part-1"
    )
    subprocess.run(["sh", "-c", publish], cwd=tmp_path, check=True)
    run = run_in(tmp_path, {"CMakeLists.txt": lists}, USUAL)
    assert "could not be downloaded" in run.tests["CMakeLists.txt"].message
    subprocess.run(["cmake", "-B", "build"], cwd=tmp_path / "repo", check=True)
    assert outcomes(run_in(tmp_path, {}, f"rm -r build && {USUAL}")) == {"ctest::has": "passed"}
    run = run_in(tmp_path, {"CMakeLists.txt": lists.replace("part-1", "part-2")}, USUAL)
    assert "your own build has another part" in run.tests["CMakeLists.txt"].message


def test_fetched_sources_with_a_login_or_behind_a_link_are_not_shown(tmp_path):
    for name, login in {"open": "", "private": "me:word@", "linked": ""}.items():
        notes = f'"GIT_REPOSITORY" "https://{login}example.com/a.git"'
        deps = {f"{name}-src/a.h": "", f"{name}-subbuild/CMakeLists.txt": f"Add({name} {notes})"}
        write_files(tmp_path / "build/_deps", deps)
    (tmp_path / "build/_deps/linked-src").rename(tmp_path / "elsewhere")
    (tmp_path / "build/_deps/linked-src").symlink_to(tmp_path / "elsewhere")
    assert [mount.source.name for mount in fetched_sources(tmp_path)[0]] == ["open-src"]


@pytest.mark.slow
def test_an_old_ctest_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(TOOLS / "cmake-refused/bin"), prepend=os.pathsep)
    run = run_in(tmp_path, {"CMakeLists.txt": HEAD % "NONE"}, "cmake . && ctest")
    assert (run.refusal, run.exit_code) == (
        "This is CTest 3.20.5, and Signoff drives CTest 3.21 and later.",
        1,
    )


@pytest.mark.slow
def test_a_variant_with_other_files_than_cmake_lists(tmp_path, version):
    inner = "add_executable(old old.c)\ntarget_link_libraries(old shop)\nadd_test(old old)\n"
    top = "add_library(shop shop.c gone.c gone.h)\nadd_subdirectory(tests)\n"
    test = "int price(int);\nint main(void) { return price(1) != %d; }\n"
    files = {
        "CMakeLists.txt": HEAD % "C" + top,
        "tests/CMakeLists.txt": inner + "add_executable(new new.c)\nadd_test(new new)\n",
        "shop.c": SHOP,
        "tests/old.c": test % 2,
        "tests/unlisted.c": test % 3,
    }
    assert outcomes(run_in(tmp_path, files, USUAL, env=VARIANT)) == {"tests/old.c::old": "passed"}
    run = run_in(tmp_path, {}, USUAL, paths=["tests/unlisted.c"], env=VARIANT)
    assert outcomes(run) == {"tests/unlisted.c::unlisted": "failed"}
    assert outcomes(run_in(tmp_path, {}, USUAL)) == {"CMakeLists.txt": "not-loaded"}


@pytest.mark.slow
def test_a_pass_on_a_presets_retry_is_a_failure(tmp_path, version):
    presets = """{"version": 3, "configurePresets": [{"name": "p", "binaryDir": "b"}],
      "testPresets": [{"name": "p", "configurePreset": "p",
                       "execution": {"repeat": {"mode": "until-pass", "count": 3}}}]}"""
    tests = 'add_test(retried sh -c "[ -e once ] || ! touch once")\nadd_test(steady true)\n'
    files = {"CMakePresets.json": presets, "CMakeLists.txt": HEAD % "NONE" + tests}
    run = run_in(tmp_path, files, "cmake --preset p && ctest --preset p")
    assert by_name(run) == {"retried": "failed", "steady": "passed"}


@pytest.mark.slow
def test_a_test_that_the_change_turns_green_is_a_witness(project):
    lists = HEAD % "C" + "add_executable(t tests/t.c shop.c)\nadd_test(price t)\n"
    test = "#include <assert.h>\nint price(int);\nint main(void) { assert(price(3) == 6); }\n"
    old = {"shop.c": SHOP.replace("2", "1"), "tests/t.c": test, ".gitignore": "build\n"}
    project.commit(old | {"CMakeLists.txt": lists})
    record = project.check({"shop.c": SHOP}, test=USUAL)
    assert record["witnesses"] == ["tests/t.c::price"]


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_folders_patterns_timeouts_and_retries(tmp_path, version, sandbox):
    inner = """\
cmake_policy(SET CMP0110 NEW)
add_executable(say say.c)
add_test(NAME "says; it" COMMAND say)
add_test(NAME silent COMMAND say)
add_test(NAME hangs COMMAND sleep 9)
add_test(NAME retried COMMAND sh -c "[ -e once ] || ! touch once")
set_tests_properties("says; it" PROPERTIES PASS_REGULAR_EXPRESSION hello)
set_tests_properties(silent PROPERTIES PASS_REGULAR_EXPRESSION goodbye)
set_tests_properties(hangs PROPERTIES TIMEOUT 0.2)
"""
    files = {
        "CMakeLists.txt": HEAD % "C" + "add_subdirectory(tests)\n",
        "tests/CMakeLists.txt": inner,
        "tests/say.c": 'int puts(const char *);\nint main(void) { puts("hello"); return 1; }\n',
    }
    command = "mkdir -p b && cd b && cmake .. && make && cd tests && ctest --repeat until-pass:2"
    full = run_in(tmp_path, files, command, sandbox=sandbox)
    assert outcomes(full) == {
        "tests/say.c::says; it": "passed",
        "tests/say.c::silent": "failed",
        "ctest::hangs": "errored",
        "ctest::retried": "failed",
    }
    run = run_in(tmp_path, {}, command, sandbox=sandbox, tests=full.passed.values())
    assert run.tests == full.passed
