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
    ],
)
def test_bad_options_are_usage_errors(run_tenon, flags, message):
    result = run_tenon("run", *flags, status=2)
    assert message in result.stderr
