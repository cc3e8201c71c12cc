"""The programs and settings in examples/ work as they stand."""

import asyncio
import os
import runpy
import shutil
import subprocess
import sysconfig
import threading
from pathlib import Path

import httpx2

from tests.command import mini
from tests.providers import KEY, AnthropicServer, ChatServer, Raw, Say

EXAMPLES = Path(__file__).parent.parent / "examples"


async def test_the_service_answers_eight_users_at_once(serve, monkeypatch):
    all_in = threading.Barrier(8, timeout=30)

    def reply(body):
        if (last := body["messages"][-1])["role"] == "tool":
            return f'{{"days": {last["content"]}, "explanation": "Counted."}}'
        all_in.wait()
        dates = {"first": "2026-03-01", "last": last["content"][:10]}
        return Say(calls=[("days_between", dates)])

    server = serve(ChatServer, reply)
    for name, value in {"BASE_URL": server.url, "MODEL": server.model, "API_KEY": KEY}.items():
        monkeypatch.setenv(f"LLM_{name}", value)
    app = runpy.run_path(str(EXAMPLES / "service.py"))["app"]
    http = httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://service")
    async with app.router.lifespan_context(app), http:
        asked = (http.post("/ask", json={"text": f"2026-03-0{day}"}) for day in range(2, 10))
        assert [r.json()["days"] for r in await asyncio.gather(*asked)] == list(range(1, 9))


def test_the_homelab_reads_through_its_specialist_and_falls_back(serve):
    shutil.copytree(EXAMPLES / "homelab", Path(os.environ["XDG_CONFIG_HOME"], "mini-agent"))
    subprocess.run(["git", "init", "-q"], check=True)
    who = "-c", "user.name=Test", "-c", "user.email=test@example.org"
    subprocess.run(["git", *who, "commit", "-qm", "Open the port", "--allow-empty"], check=True)
    local = serve(
        ChatServer,
        Say(calls=[("history", {"task": "The last change?"})]),
        Say(calls=[("git__git_log", {"repo_path": os.getcwd()})]),
        "It opened the port.",
        Raw(400, {"error": {"message": "out of memory"}}),
        key="",
    )
    hosted = serve(AnthropicServer, "The port was opened.")
    settings = Path(os.environ["XDG_CONFIG_HOME"], "mini-agent/config.toml")
    free = f'\n[prices]\n"{local.model}" = {{input = 0, output = 0}}\n'  # the mock is no Ollama
    settings.write_text(settings.read_text() + free)
    done = mini(
        *("run", "What changed?", "--fallback", f"anthropic:{hosted.model}"),
        MINI_AGENT_DISCOVER=local.url,
        ANTHROPIC_API_KEY=KEY,
        ANTHROPIC_BASE_URL=hosted.url.removesuffix("/v1"),
        PATH=sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
    )
    assert "Open the port" in done.stdout and "The port was opened." in done.stdout, done.stderr
    main, own = ({t["function"]["name"] for t in r["tools"]} for r in local.requests[:2])
    assert {"history", "time__get_current_time"} <= main and not main & {"bash", "git__git_log"}
    assert "git__git_log" in own and "git__git_commit" not in own
    assert "home server" in local.requests[0]["messages"][0]["content"]
