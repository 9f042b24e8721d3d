import pytest


@pytest.fixture
def forge(gitea, project, monkeypatch):
    monkeypatch.chdir(project.root)
    gitea.push(project)
    gitea.ticket = lambda title, body="", by="owner", **more: gitea.api(
        by,
        "POST",
        "issues",
        title=title,
        body=body,
        **{"assignees": ["bot"] * (by == "owner")} | more,
    )["number"]
    gitea.comment = lambda number, body, by="owner": gitea.api(
        by, "POST", f"issues/{number}/comments", body=body
    )
    gitea.edit = lambda number, **fields: gitea.api("owner", "PATCH", f"issues/{number}", **fields)
    gitea.labels = lambda number: [
        each["name"] for each in gitea.api("owner", "GET", f"issues/{number}/labels")
    ]
    gitea.pulls = lambda: [
        pull
        for page in range(1, 9)
        for pull in gitea.api("owner", "GET", f"pulls?state=all&page={page}")
    ]
    return gitea
