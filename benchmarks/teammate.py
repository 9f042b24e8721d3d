"""How soon a watcher starts an agent, cold and warm, and what it costs while idle."""

import json
import subprocess
import sys
import time
from statistics import median

import psutil
import pytest

from benchmarks._measure import Figure
from benchmarks._parts import prepare
from support.model_server import MODEL, say, serve_model
from support.projects import Project, eventually
from support.services import gitea, slack
from support.serving import watch_config

RUNS, IDLE_SECONDS = 5, 35


def run(folder):
    prepare()
    with pytest.MonkeyPatch.context() as patch, gitea.running(folder) as url:
        patch.setenv("SIGNOFF_HOME", str(folder / "home"))
        patch.setenv("OPENAI_API_KEY", "dummy")
        project, forge, asked = Project(folder / "pager"), gitea.Gitea(url), []
        forge.push(project)

        def answer(request):
            asked.append(time.time())
            say("- `page_count` divides. [pager.py:1-2]")(request)

        with (
            forge.serving(patch, "gitea", "/api/v1"),
            slack.serve(None, patch) as chat,
            serve_model({"Why": [answer]}) as model,
        ):
            for poll, figures in (("0.5s", _starts), ("30s", _idle)):
                project.configure(_config(project, forge, chat, model, poll))
                command = [sys.executable, "-m", "signoff", "serve"]
                with subprocess.Popen(
                    command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL
                ) as server:
                    try:
                        eventually(lambda: chat.sockets)
                        yield from figures(project, forge, chat, asked, server)
                    finally:
                        server.terminate()


def _config(project, forge, chat, model, poll):
    tickets = watch_config(project, forge, agent="clock", poll=poll)
    talk = {"channel": "chat", "allow": [chat.owner], "path": str(project.root), "agent": "codex"}
    return (
        f'{tickets}[channels.chat]\n{chat.settings}\n[watch.chat]\nforge = "it"\n'
        + "".join(f"{key} = {json.dumps(value)}\n" for key, value in talk.items())
        + f'[agents.codex]\nkind = "codex"\nbase_url = "{model.url}"\nmodel = "{MODEL}"\n'
        + 'api_key_env = "OPENAI_API_KEY"\n[agents.clock]\nkind = "command"\n'
        + 'command = ["date", "+STATUS: done%nNOTE: %s.%N"]\n'
    )


def _starts(project, forge, chat, asked, _server):
    seen, handle = [], forge.handle

    def noting(request):
        reply = handle(request)
        seen.append((time.time(), reply[1]))
        return reply

    def ticket(number):
        title = f"Ticket-{number}"
        made = forge.api("owner", "POST", "issues", title=title, assignees=["bot"])["number"]
        [reply] = eventually(lambda: time.sleep(1) or forge.received(made))
        return float(reply.split()[-1]) - next(at for at, body in seen if title.encode() in body)

    def question(thread):
        count, began = len(chat.posts()), time.time()
        thread = chat.say(chat.owner, "Why?", thread=thread)
        eventually(lambda: len(chat.posts()) > count)
        time.sleep(0.5)
        return asked[-1] - began, thread

    forge.handle = noting
    seconds = median([ticket(number) for number in range(RUNS + 1)][1:])
    yield Figure("From seeing a ticket to its agent's process", seconds, 1, "s")
    firsts = [question(None) for _ in range(RUNS + 1)][1:]
    cold, warm = median(s for s, _ in firsts), median(question(t)[0] for _, t in firsts)
    detail = f"{warm * 1000:.0f} ms against {cold * 1000:.0f} ms: {cold / warm:.1f} times faster."
    yield Figure(
        "From a message to Codex's first request, warm over cold", warm / cold, 0.2, "x", detail
    )


def _idle(_project, _forge, _chat, _asked, server):
    process = psutil.Process(server.pid)
    time.sleep(5)
    before = sum(process.cpu_times()[:4])
    time.sleep(IDLE_SECONDS)
    yield Figure(
        "CPU while idle", (sum(process.cpu_times()[:4]) - before) / IDLE_SECONDS * 100, 1, "%"
    )
    yield Figure("Memory while idle", process.memory_info().rss / 2**20, 150, "MB")
