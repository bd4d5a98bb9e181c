"""`tenon run` refuses what it cannot honour before it contacts anything."""

import pytest

SIM = ("--provider", "sim")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((), "--provider aws needs --cluster-name"),
        (("--cluster-name", "prod*"), "--cluster-name must be"),
        (("--cluster-name", "a", "--cluster-endpoint", "a.invalid"), "must start with https://"),
        (("--cluster-name", "a", "--cluster-ca-bundle", "-----BEGIN"), "must be in base64"),
        (("--provider", "clusterapi"), "clusterapi needs --cluster-name"),
        ((*SIM, "--feature-gates", "NodeRepair=false,Typo=true"), "no gate Typo"),
        ((*SIM, "--feature-gates", "NodeRepair"), "expected NodeRepair=true"),
        ((*SIM, "--shadow", "--scheduler-config", "a"), "used with --scheduler-config"),
        ((*SIM, "--metrics-port", "8081"), "must differ"),
        ((*SIM, "--batch-max-duration", "2h"), "at most 1h"),
        ((*SIM, "--ami-refresh-interval", "59s"), "at least 1m"),
        ((*SIM, "--enable-zonal-shift"), "ENABLE_ZONAL_SHIFT) is not supported"),
        ((*SIM, "--ignore-dra-requests=false"), "IGNORE_DRA_REQUESTS) is not supported"),
        ((*SIM, "--log-output-paths", ","), "--log-output-paths: expected stdout"),
    ],
)
def test_bad_options_are_usage_errors(run_tenon, flags, message):
    result = run_tenon("run", *flags, status=2)
    assert message in result.stderr


def test_a_log_that_cannot_be_opened_is_named(run_tenon, tmp_path):
    path = tmp_path / "missing" / "log"
    result = run_tenon("run", *SIM, "--log-output-paths", f"stdout,{path}", status=1)
    assert f"cannot open {path}" in result.stderr
