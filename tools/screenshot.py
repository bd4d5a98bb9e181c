"""Take the README's picture of `tenon view`, on a local control plane and the simulated cloud."""

import argparse
from pathlib import Path

from tools.browser import chromium, save_page
from tools.demo import ROOT, running_tenon, running_view
from tools.localcluster import Api, Cluster, eventually, load_manifests, run_main
from tools.status import is_true

MANIFESTS = (ROOT / "examples" / "nodepool.yaml", ROOT / "examples" / "shop.yaml")


def scale(api: Api, **replicas: int) -> None:
    for name, count in replicas.items():
        api.patch("Deployment", name, {"spec": {"replicas": count}})


def all_run(api: Api) -> bool:
    wanted = sum(item["spec"]["replicas"] for item in api.list("Deployment", "default"))
    pods = api.list("Pod", "default", labelSelector="app!=log-agent")
    return len(pods) == wanted and all(map(is_true, [*pods, *api.list("NodeClaim")]))


def stage(binary: Path, cluster: Cluster) -> None:
    """Leaves a cluster with something to remove and something to launch."""
    api = cluster.api
    with running_tenon(binary, cluster, "--validation-delay=1h"):
        for path in MANIFESTS:
            api.apply_all(*load_manifests(path))
        eventually(lambda: all_run(api), "the shop to run", 300)
        scale(api, storefront=12, search=3, checkout=6)
        eventually(lambda: all_run(api), "the shop to shrink", 300)
    scale(api, reports=18)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=ROOT / "docs" / "view.png")
    parser.add_argument("--tenon", type=Path, default=ROOT / "build" / "tenon", help="the binary")
    args = parser.parse_args()
    binary = args.tenon.resolve()
    with Cluster() as cluster, chromium() as browser:
        stage(binary, cluster)
        with running_view(binary, cluster.kubeconfig) as (_, url):
            browser.get(url)
            eventually(
                lambda: bool(browser.find_elements("css selector", "#pending .planned")), "a launch"
            )
            save_page(browser, args.output, browser.find_element("id", "budgets").location["y"] - 4)


if __name__ == "__main__":
    run_main(main)
