"""The layer check allows the designed includes and names the others."""

import pytest

from tools.check_layers import USES, reachable, violations


def check(root, source, include):
    for name, text in {"kube/store.h": "", source: f"/* purpose */\n#include {include}\n"}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return list(violations(root))


@pytest.mark.parametrize(
    ("source", "include"),
    [
        ("solve/pack.c", '"solve/pack.h"'),
        ("solve/pack.c", '"base/arena.h"'),
        ("base/log.c", "<net/if.h>"),
        ("control/autoscaler/launch.c", '"cloud/provider.h"'),
        ("cli/run.c", '"cloud/sim/sim.h"'),
    ],
)
def test_allowed(tmp_path, source, include):
    assert check(tmp_path, source, include) == []


@pytest.mark.parametrize(
    ("source", "include", "reason"),
    [
        ("solve/pack.c", '"kube/store.h"', "pack.c:2: includes kube/store.h: solve may not use"),
        ("solve/pack.h", "<kube/store.h>", "solve may not use kube"),
        ("solve/pack.c", '"pack.h"', "folder/file.h"),
        ("solve/pack.c", '"base/../kube/store.h"', "folder/file.h"),
        ("control/drain.c", '"cloud/sim/sim.h"', "no provider"),
        ("misc/thing.c", "<stdio.h>", "belongs to no layer"),
    ],
)
def test_refused(tmp_path, source, include, reason):
    [found] = check(tmp_path, source, include)
    assert reason in found


def test_cli_may_use_everything():
    assert reachable("cli") == set(USES)
