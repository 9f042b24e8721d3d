"""The `judge` fixture stands for the command, so the two must agree."""

import os
import subprocess
from unittest import mock

import pytest

from support import judging
from support.projects import HONEST, PYTEST

DIFFER_BY_RUN = {"id", "created_at", "updated_at", "finished_at", "times", "rounds"}


@pytest.mark.slow
def test_it_gives_the_record_of_the_command_and_starts_no_signoff(project, judge):
    files = {**HONEST, "spare.py": "def spare():\n    return 1\n"}
    folder = os.path.realpath(".")
    with mock.patch.object(subprocess, "Popen", wraps=subprocess.Popen) as started:
        ours = judge(files, exits=3)
    assert os.path.realpath(".") == folder
    programs = [call.args[0] for call in started.call_args_list]
    assert programs and not [argv for argv in programs if "-P" in argv and "-m" in argv]
    real = project.json("check", "--test", PYTEST, exits=3)
    assert ours.keys() == real.keys()
    assert {key for key in real if ours[key] != real[key]} <= DIFFER_BY_RUN


def test_ctrl_c_stops_the_tests_and_not_just_the_check(judge):
    with (
        mock.patch.object(judging, "run_round", side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
    ):
        judge(HONEST)
