"""What the pages show of a real agent program, which talks to a scripted model."""

import secrets
import threading

import pytest
from playwright.sync_api import expect

from support.browsing import PHONE, look
from support.model_server import MODEL, REPORT, say, serve_model, shell
from support.projects import HONEST, PYTEST, writes


def tokens(replies):
    """Codex also asks a cheaper model on the side, which adds tokens and less than a cent."""
    return f"{100 * replies} in, {10 * replies} out"


@pytest.mark.slow
def test_tokens_cost_and_the_last_tool_are_shown(project, site, page, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"sk-{secrets.token_hex(20)}")
    has_been_seen = threading.Event()

    def report(request):
        has_been_seen.wait(120)
        say(REPORT)(request)

    steps = [shell(writes(HONEST)), shell("wc -l pager.py"), report]
    page.set_viewport_size(PHONE)
    with serve_model({"Fix the pager": steps}) as model:
        project.configure(
            'examiner = "none"\n'
            f'[agents.codex]\nkind = "codex"\nbase_url = "{model.url}"\nmodel = "{MODEL}"\n'
            'api_key_env = "OPENAI_API_KEY"\n'
            f'prices."{MODEL}" = {{ input = 1000, output = 2000 }}\n'  # 12 cents for each reply
        )
        job = project.json("run", "Fix the pager", "--test", PYTEST, "--detach")["id"]
        try:
            page.goto(f"{site.root}/jobs/{job}")
            main = page.locator("main")
            expect(main).to_contain_text("Last tool: wc -l pager.py", timeout=120_000)
            expect(main).to_contain_text("$0.24")
            expect(main).to_contain_text(tokens(len(model.requests) - 1))
            look(page, "usage-running")
        finally:
            has_been_seen.set()
        expect(page.locator("h1 .badge")).to_have_text("proven", timeout=120_000)
    expect(main).to_contain_text(tokens(len(model.requests)))
    expect(main).to_contain_text("$0.36")
    page.goto(f"{site.root}/jobs")
    expect(page.locator(f"#job-{job}")).to_contain_text("$0.36")
    page.goto(f"{site.root}/agents")
    row = page.locator("tr", has_text=MODEL)
    expect(row.locator("[data-label='Cost per proven job']")).to_contain_text("$0.36")
