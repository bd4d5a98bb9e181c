"""The manual page and completion say what the help says."""

import re
import subprocess

import pytest


@pytest.fixture(scope="module")
def helps(run_tenon):
    commands = re.findall(r"^  (\w+)  ", run_tenon("--help").stdout, re.MULTILINE)
    assert {"run", "plan", "completion"} <= set(commands)
    return {command: run_tenon(command, "--help").stdout for command in commands}


def render(source, *options):
    command = ["groff", "-man", "-Tutf8", "-ww", "-P-cbou", *options]
    result = subprocess.run(
        command, input=source, capture_output=True, encoding="utf-8", check=True
    )
    assert result.stderr == ""
    return result.stdout


def test_the_page_renders_cleanly_and_holds_each_commands_whole_help(run_tenon, helps):
    source = run_tenon("manual").stdout
    render(source)
    _, *parts = re.split(r"^TENON (\w+)$", render(source, "-rLL=1000n"), flags=re.MULTILINE)
    sections = {name.lower(): text for name, text in zip(parts[::2], parts[1::2], strict=True)}

    assert list(sections) == list(helps)
    for command, text in helps.items():
        plain = re.sub(r"^Usage:|^Examples:$|(?<=\n\n)([^\n]*):$", r"\1", text, flags=re.MULTILINE)
        assert sections[command].split()[: len(plain.split())] == plain.split()


def test_every_command_and_flag_is_completed(run_tenon, helps):
    def offered(*words):
        return {line.split("\t")[0] for line in run_tenon("__complete", *words).stdout.splitlines()}

    assert offered("") == {*helps, "help", ":4"}
    for command, text in helps.items():
        flags = re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE)
        assert offered(command, "--") == {*flags, "--help", ":4"}
