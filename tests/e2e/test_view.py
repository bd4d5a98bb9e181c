"""`tenon view` in a browser, against the demo's cluster and a management cluster."""

import json

from support.fleet import QUICK, wait_running
from support.scheduling import node
from support.view import Page, serving
from tools.demo import MANIFESTS
from tools.localcluster import eventually, load_manifests

MARKUP = "<img/src=x/onerror=alert(1)>"


def test_the_page_follows_the_demo(cluster, api, start_tenon, tenon_bin, browser, tmp_path):
    *pool_and_class, web = (item for path in MANIFESTS for item in load_manifests(path))
    web["spec"]["replicas"] = 3
    flags = "--kubeconfig", cluster.kubeconfig

    def shows_the_nodes():
        names = sorted(item["metadata"]["name"] for item in api.list("Node"))
        return sorted(page.texts(".name")) == names and not page.rows("#pending") and names

    with serving(tenon_bin, tmp_path / "view.log", *flags) as view:
        page = Page(browser, view.url)
        browser.execute_script("window.stayed = true")
        assert page.texts(".card") == []

        # No autoscaler runs yet, so this is a preview.
        api.apply_all(*pool_and_class, web)
        waiting = [["default/web", "3", "1 CPU, 1.5 GiB", "needs a new node"]]
        eventually(lambda: [row[:4] for row in page.rows("#pending")] == waiting, "the preview")

        tenon = start_tenon(*QUICK)
        wait_running(tenon, api, "web", 3)
        before = eventually(shows_the_nodes, "the first nodes")
        api.patch("Deployment", "web", {"spec": {"replicas": 12}})
        wait_running(tenon, api, "web", 12)
        assert set(eventually(shows_the_nodes, "the scale-up")) - set(before)

        def shows_the_bill():
            prices = (
                item["metadata"]["annotations"].get("tenon.sh/price", 0)
                for item in api.list("Node")
            )
            return page.texts(".figure")[0].startswith(f"${730 * sum(map(float, prices)):,.0f} ")

        eventually(shows_the_bill, "the bill")
        assert browser.execute_script("return window.stayed")
        assert page.errors() == []

    # The API server refuses such a label, so it is laid over the cluster.
    (tmp_path / "node.json").write_text(json.dumps(node("marked", labels={"note": MARKUP})))
    with serving(
        tenon_bin, tmp_path / "over.log", *flags, "--live", "-f", tmp_path / "node.json"
    ) as view:
        page = Page(browser, view.url)
        assert len(page.texts(".card")) > 1
        browser.execute_script("document.querySelector('[data-host=marked]').click()")
        assert f"note={MARKUP}" in page.texts("#detail li")
        assert page.texts("img") == []
