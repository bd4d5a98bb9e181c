"""Completion, with Tab pressed in real shells."""

import json
import os
import pty
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from support.tenon import clean_environment

ARN = "arn:aws:eks:eu-west-1:111122223333:cluster/prod"
ODD = "odd $(touch ran) name"

# What is typed after "tenon ", and the words that stand there after one Tab.
LINES = {
    "pl": "plan",
    "help sna": "help snapshot",
    "explain no": "explain nodes",
    "explain -o json p": "explain -o json pod",
    "completion z": "completion zsh",
    "catalog c5.large c7g.med": "catalog c5.large c7g.medium",
    "plan --stri": "plan --strict",
    "plan -o w": "plan -o wide",
    "plan --output=y": "plan --output=yaml",
    "plan --strict=f": "plan --strict=false",
    "run --log-level=info --provider s": "run --log-level=info --provider sim",
    "run --feature-gates NodeRepair=t": "run --feature-gates NodeRepair=true",
    "run --feature-gates=A=b,NodeRepair=f": "run --feature-gates=A=b,NodeRepair=false",
    "plan -f poo": "plan -f pool.yaml",
    "plan --filename=poo": "plan --filename=pool.yaml",
    "plan -f spa": "plan -f 'spaced name.yaml'",
    "plan --now poo": "plan --now poo",
    "scheduler --cert-dir poo": "scheduler --cert-dir poo",
    "plan --context arn:aws:e": f"plan --context {ARN}",
    "plan --context=admin@k": "plan --context=admin@kind",
    "plan --context od": f"plan --context '{ODD}'",
    "--kubeconfig ~/other --context o": "--kubeconfig HOME/other --context only-here",
    "--context x snapshot -o j": "--context x snapshot -o json",
}


def kubeconfig(*names):
    return json.dumps({"contexts": [{"name": name, "context": {}} for name in names]})


@pytest.fixture
def home(tmp_path):
    (tmp_path / ".kube").mkdir()
    (tmp_path / ".kube/config").write_text(kubeconfig(ARN, "admin@kind", ODD))
    (tmp_path / "other").write_text(kubeconfig("only-here"))
    (tmp_path / "pool.yaml").touch()
    (tmp_path / "spaced name.yaml").touch()
    return tmp_path


@pytest.fixture
def shell_options(home, tenon_bin):
    (home / "bin").mkdir()
    (home / "bin/tenon").symlink_to(tenon_bin)
    path = f"{home}/bin:{os.environ['PATH']}"
    return {"cwd": home, "env": clean_environment({"HOME": home, "PATH": path, "TERM": "xterm"})}


def type_into(command, keys, options):
    """Type on an interactive shell's terminal, and wait for the shell to end."""
    terminal, device = pty.openpty()

    def drain():
        with suppress(OSError):
            while os.read(terminal, 4096):
                pass

    streams = {"stdin": device, "stdout": device, "stderr": device}
    with ThreadPoolExecutor() as pool:
        shell = subprocess.Popen(["setsid", "--ctty", *command], **streams, **options)
        os.close(device)
        pool.submit(drain)
        try:
            os.write(terminal, keys.encode())
            shell.wait(120)
        finally:
            shell.kill()
    os.close(terminal)


@pytest.mark.parametrize(
    ("command", "setup"),
    [
        ("bash --norc -i", "source <(tenon completion bash)"),
        ("zsh -f -i", "autoload compinit; compinit -uD; source <(tenon completion zsh)"),
        ("zsh -f -i", "tenon completion zsh >_tenon; fpath+=~; autoload compinit; compinit -uD"),
    ],
    ids=["bash", "zsh", "zsh-fpath"],
)
def test_tab_completes_the_line(command, setup, home, shell_options):
    record = """record() { shift; printf '%s|' "$@"; echo; } >>typed"""
    # After the Tab, Ctrl-A goes to the line's start.
    lines = [f"tenon {typed}\t\x01record " for typed in LINES]
    type_into(command.split(), "\n".join([setup, record, *lines, "exit\n"]), shell_options)

    recorded = (home / "typed").read_text().replace(str(home), "HOME").splitlines()
    assert [line.split("|")[:-1] for line in recorded] == [*map(shlex.split, LINES.values())]
    assert not (home / "ran").exists()


def test_fish_offers_the_same(shell_options):
    asks = [f"complete -C {shlex.quote('tenon ' + typed)}; echo %" for typed in LINES]
    script = "\n".join(["tenon completion fish | source", *asks])
    printed = subprocess.check_output(["fish", "--no-config", "-c", script], **shell_options)

    for (typed, line), answer in zip(LINES.items(), printed.decode().split("%\n"), strict=False):
        offered = [candidate.split("\t")[0] for candidate in answer.splitlines()]
        assert offered == ([] if typed == line else shlex.split(line)[-1:]), typed
    assert printed.count(b"%\n") == len(LINES)


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        (["plan", "-o", ""], "table wide json yaml html :4"),
        (["plan", "-f", ""], ":0"),
        (["scheduler", "--cert-dir="], ":16"),
        (["explain", ""], "pod nodes :4"),
        (["explain", "pod", ""], ":4"),
        (["explain", "--strict", "--", "n"], "nodes :4"),
        (["plan", "--", "--str"], ":4"),
        (["plan", "--unknown=x"], ":4"),
        (["paln", ""], ":4"),
        (["plan", "--kubeconfig", "missing", "--context", ""], ":4"),
    ],
)
def test_all_candidates(run_tenon, words, answer):
    assert run_tenon("__complete", *words).stdout.split() == answer.split()


@pytest.mark.parametrize("operands", [[], ["csh"], ["bash", "zsh"]])
def test_one_known_shell_must_be_named(run_tenon, operands):
    assert "bash|zsh|fish" in run_tenon("completion", *operands, status=2).stderr
