"""Colour and progress, which only a terminal gets."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.tenon import ROOT
from support.terminal import COLOUR, ERASE_LINE, left_on_screen, on_terminal

EXAMPLES = ["-f", ROOT / "examples/nodepool.yaml", "-f", ROOT / "examples/deployment.yaml"]
WARNED = ["plan", *EXAMPLES, "--context", "unused"]
POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "web", "namespace": "default"},
    "spec": {"containers": [{"name": "web"}]},
}


@pytest.fixture
def shown(tenon_bin):
    def run(*args, status=0, **options):
        with on_terminal([tenon_bin, *args], **options) as terminal:
            return terminal.finish(status)

    return run


@pytest.mark.parametrize(
    ("args", "coloured"),
    [
        (["plan", *EXAMPLES], "\x1b[1mLaunch 4 nodes"),
        (["plan", *EXAMPLES[2:]], "\x1b[31m50 pods cannot be placed."),
        (["explain", "pod", "web-0", *EXAMPLES], "\x1b[32myes: "),
        (["explain", "nodes", *EXAMPLES], "\x1b[1mPOOL"),
        (["catalog", "m5.*"], "\x1b[1mTYPE"),
    ],
)
def test_colour_moves_no_character(shown, run_tenon, args, coloured):
    text = shown(*args, piped="stderr", env={"NO_COLOR": ""})
    assert coloured in text
    assert COLOUR.sub("", text) == run_tenon(*args).stdout


@pytest.mark.parametrize("env", [{"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_the_environment_turns_colour_off(shown, env):
    text = shown(*WARNED, env=env)
    assert "warning: " in text
    assert not COLOUR.search(text)


@pytest.mark.parametrize("output", ["json", "yaml"])
def test_documents_have_no_colour(shown, output):
    text = shown("plan", *EXAMPLES, "-o", output, piped="stderr")
    assert "nodeClaims" in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("piped", "coloured"), [("stdout", "\x1b[33mwarning\x1b[0m: "), ("stderr", "\x1b[1mNEW NODE")]
)
def test_each_stream_decides_for_itself(tenon_bin, piped, coloured):
    with on_terminal([tenon_bin, *WARNED], piped=piped) as terminal:
        assert coloured in terminal.finish()
        assert terminal.piped
        assert "\x1b" not in terminal.piped


def test_a_users_escapes_stay_text(shown, tmp_path):
    name = "a\x1b[35mb"
    (tmp_path / "pod.json").write_text(json.dumps(POD | {"metadata": {"name": name}}))
    answer = shown("explain", "pod", name, "-f", tmp_path / "pod.json")
    error = shown("plan", "-f", name, status=1)
    assert "\x1b[31mtenon\x1b[0m: " in error
    for text in (answer, error):
        assert r"a\x1b[35mb" in text
        assert name not in text


def test_a_slow_file_shows_progress_until_a_warning(tenon_bin, run_tenon, tmp_path):
    slow = tmp_path / "slow\x1b[35m.yaml"
    os.mkfifo(slow)
    with on_terminal([tenon_bin, "plan", *EXAMPLES, "-f", slow]) as terminal:
        terminal.wait_for(r"\x1b[35m.yaml: ")
        slow.write_text("")
        text = terminal.finish()
    warning, _, answer = left_on_screen(text).partition("\n")
    assert "Reading " in text
    assert "\x1b[35m" not in text
    assert warning.startswith("warning: ")
    assert answer == run_tenon("plan", *EXAMPLES).stdout


@pytest.fixture
def slow_cluster(tmp_path):
    """A kubeconfig, and an Event that lets its server send the second page of pods."""
    released = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            page = {"metadata": {"resourceVersion": "1"}, "items": []}
            if "continue=" in self.path:
                released.wait()
            elif self.path.startswith("/api/v1/pods"):
                page = {"metadata": {"resourceVersion": "1", "continue": "more"}, "items": [POD]}
            body = json.dumps(page).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        config = {
            "current-context": "slow",
            "contexts": [{"name": "slow", "context": {"cluster": "slow"}}],
            "clusters": [{"name": "slow", "cluster": {"server": address}}],
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield tmp_path / "kubeconfig", released
        released.set()
        server.shutdown()


@pytest.mark.parametrize("command", ["plan", "snapshot"])
def test_a_slow_cluster_shows_progress_until_the_result(
    tenon_bin, run_tenon, slow_cluster, command
):
    kubeconfig, released = slow_cluster
    with on_terminal([tenon_bin, command, "--kubeconfig", kubeconfig]) as terminal:
        terminal.wait_for("Listing pods: 1 object")
        released.set()
        text = terminal.finish()
    plain = run_tenon(command, "--kubeconfig", kubeconfig)
    assert left_on_screen(text) == plain.stderr + plain.stdout
    assert ERASE_LINE not in plain.stderr


def test_a_slow_first_sync_is_logged(tenon_bin, slow_cluster):
    command = [tenon_bin, "run", "--provider=sim", "--kubeconfig", slow_cluster[0]]
    ports = ["--bind-address=127.0.0.1", "--metrics-port=0", "--health-probe-port=0"]
    with on_terminal(command + ports) as terminal:
        terminal.wait_for('"message":"still syncing"')
