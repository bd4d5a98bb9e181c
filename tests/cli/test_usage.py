"""Help, version and the exit status of a bad command line."""

import re

import pytest


def test_version_has_two_spellings(run_tenon):
    printed = run_tenon("--version").stdout
    assert re.fullmatch(r"tenon \d+\.\d+\.\d+\n", printed)
    assert run_tenon("version").stdout == printed


def test_every_listed_command_has_help_that_fits_a_terminal(run_tenon):
    overview = run_tenon("--help").stdout
    commands = re.findall(r"^  (\w+)  ", overview, re.MULTILINE)
    assert "plan" in commands
    assert "\nExamples:\n  tenon plan " in overview
    for command in commands:
        text = run_tenon(command, "--help").stdout
        assert text.startswith(f"Usage: tenon {command}")
        assert re.search(rf"^Examples:\n  .*tenon {command}\b", text, re.MULTILINE)
        assert text == run_tenon("help", command).stdout
        assert [line for line in (overview + text).splitlines() if len(line) > 80] == []


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "Usage: tenon COMMAND"),
        (["paln"], '"paln"'),
        (["plan", "pool.yaml"], 'unexpected argument "pool.yaml"'),
        (["plan", "-f", "-", "--fast"], "unknown flag --fast"),
        (["plan", "-f", "-", "-o", "xml"], "table|wide|json|yaml"),
        (["plan", "-f", "-", "--now", "noon"], "--now"),
        (["plan", "-f", "-", "--spot-discount", "60"], "from 0 to 0.99"),
    ],
)
def test_bad_usage_exits_with_2(run_tenon, args, message):
    result = run_tenon(*args, status=2)
    assert message in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("line", "ending"),
    [
        ("paln", "did you mean plan?"),
        ("help snap", "did you mean snapshot?"),
        ("--hlep", "did you mean help?"),
        ("plan --kubconfig=secret", "unknown flag --kubconfig; did you mean --kubeconfig?"),
        ("plan --file x", "did you mean --filename?"),
        ("plan -o yml", "did you mean yaml?"),
        ("run --log-level WARNING", 'not "WARNING"'),
        ("explain ndoes", "did you mean nodes?"),
        ("explain pod/a b", 'unexpected argument "b"'),
        ("completion bsah", "did you mean bash?"),
        ("catalog m5.larg", "did you mean m5.large?"),
        ("catalog m5", "did you mean 'm5.*'?"),
        ("catalog /", "did you mean -f /?"),
        ("plan -f - /", "put -f before each file or folder"),
        ("plan -n shop", "unknown flag -n"),
        ("frobnicate", 'not "frobnicate"'),
    ],
)
def test_a_mistake_gets_a_suggestion_only_if_one_is_near(run_tenon, line, ending):
    result = run_tenon(*line.split(), status=None)
    assert result.returncode != 0
    assert result.stderr.splitlines()[0].endswith(ending)
