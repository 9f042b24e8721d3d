"""The built-in agent against a real llama.cpp, with a model that can only say "a"."""

import socket
import struct
import subprocess

import httpx2
import pytest

from signoff.agents.drivers import context_window
from signoff.config.user import AgentConfig
from support.projects import codes, eventually

pytestmark = pytest.mark.slow

WIDTH = 32
TOKENS = ["<unk>", "<s>", "</s>", "a", *(f"<0x{byte:02X}>" for byte in range(256))]


def text(value):
    return struct.pack("<Q", len(value)) + value.encode()


def tiny_model():
    """A GGUF file of one empty layer. Each value starts with the number of its type."""
    sizes = {"context_length": 8192, "embedding_length": WIDTH, "feed_forward_length": WIDTH}
    sizes |= {"block_count": 1, "attention.head_count": 1}
    listed = struct.pack("<IIQ", 9, 8, len(TOKENS)) + b"".join(map(text, TOKENS))
    kinds = struct.pack("<IIQ260i", 9, 5, len(TOKENS), 2, 3, 3, 1, *[6] * 256)
    facts = {
        "general.architecture": struct.pack("<I", 8) + text("llama"),
        **{f"llama.{key}": struct.pack("<II", 4, size) for key, size in sizes.items()},
        "llama.attention.layer_norm_rms_epsilon": struct.pack("<If", 6, 1e-5),
        "tokenizer.ggml.model": struct.pack("<I", 8) + text("llama"),
        "tokenizer.ggml.tokens": listed,
        "tokenizer.ggml.token_type": kinds,
    }
    layer = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]
    rows = {  # each row is one number, repeated
        "token_embd": [1] * len(TOKENS),
        "output": [token == "a" for token in TOKENS],
        **{name: [1] for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm")},
        **{f"blk.0.{name}": [0] * WIDTH for name in layer},
    }
    head = b"GGUF" + struct.pack("<IQQ", 3, len(rows), len(facts))
    head, data = head + b"".join(text(key) + value for key, value in facts.items()), b""
    for name, values in rows.items():
        head += text(f"{name}.weight") + struct.pack("<IQQIQ", 2, WIDTH, len(values), 0, len(data))
        data += b"".join(struct.pack("<f", value) * WIDTH for value in values)
    return head + bytes(-len(head) % 32) + data


@pytest.fixture
def llama(tmp_path):
    (model := tmp_path / "tiny.gguf").write_bytes(tiny_model())
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{(port := free.getsockname()[1])}"

    def healthy():
        assert server.poll() is None
        try:
            return httpx2.get(f"{url}/health", trust_env=False).is_success
        except httpx2.TransportError:
            return False

    options = f"--host 127.0.0.1 --port {port} -c 6144 -np 1 -n 8 -t 1 --chat-template chatml"
    with subprocess.Popen(["llama-server", "-m", model, *options.split()]) as server:
        try:
            eventually(healthy)
            yield f"{url}/v1"
        finally:
            server.kill()


def test_a_job_and_the_doctor_reach_a_real_llama_cpp(project, llama):
    assert context_window(AgentConfig("builtin", base_url=llama)) == 6144
    agent = f'[agents.local]\nkind = "builtin"\nbase_url = "{llama}"\nmodel = "any"\n'
    project.configure(f'examiner = "none"\n{agent}')
    job = project.json("run", "Fix the pager", exits=1)
    assert (codes(job), job["model"]) == (["no-change"], "tiny.gguf")
    assert job["usage"]["output_tokens"] == 16  # the work, and the request for a report
    assert "a" * 8 in project.signoff("logs", job["id"]).stdout
    assert "serves any" in str(project.json("doctor", exits=0))
