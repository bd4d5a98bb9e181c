"""The page from files: `plan -o html` in a browser, and what `tenon view` serves."""

import json
import re

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from support.consolidation import disruptable, machine
from support.manifests import deployment, disruption_budget, manifest, pod
from support.scheduling import FAMILY, B, node, one_of, pool, with_metadata
from support.settled import NOW
from support.view import Page, serving
from tools.localcluster import eventually

MARKUP = '</script><img/src=x/onerror="document.title=1"><!--'


def capi(kind, name, version="v1beta2", **fields):
    return manifest(f"cluster.x-k8s.io/{version}", kind, name, **fields)


def cluster():
    failed = {"type": "Ready", "status": "False", "message": MARKUP}
    return [
        disruptable(one_of(FAMILY, "c5"), nodes="1"),
        *machine("full", "c5.large", ("web", "1800m")),
        *machine("idle", "c5.4xlarge"),
        *machine("guarded", "c5.2xlarge", ("db", "7800m"), zone=B),
        disruption_budget("db", maxUnavailable=0),
        node("fixed", cpu=1, labels={"note": MARKUP}),
        pod("huge", cpu="900"),
        capi("Cluster", "main", status={"phase": "Provisioned"}),
        capi(
            "Machine",
            "m1",
            "v1beta1",
            spec={"clusterName": "main"},
            status={"phase": "Failed", "conditions": [failed]},
        ),
    ]


def listed(objects):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})


@pytest.fixture
def draw(run_tenon, browser, tmp_path):
    pages = []

    def run(objects):
        html = run_tenon(
            "plan", "-f", "-", "--now", NOW, "-o", "html", stdin=listed(objects)
        ).stdout
        path = tmp_path / f"plan-{len(pages)}.html"
        path.write_text(html)
        pages.append(Page(browser, path.as_uri()))
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        return pages[-1]

    yield run
    assert pages[-1].errors() == []


def dollars(text):
    return int(re.search(r"\$([\d,]+)", text)[1].replace(",", ""))


def test_it_shows_what_the_plan_says(draw, ask):
    page, plan = draw(cluster()), ask("plan", cluster())
    now, after, bound = map(dollars, page.texts(".figure"))
    assert (now, after) == (
        round(plan["cost"]["current"] * 730),
        round(plan["cost"]["after"] * 730),
    )
    assert 0.9 * after < bound <= after < now

    assert page.texts(".pool h3 .note") == ["3 nodes · $1.11 an hour", "1 node"]
    assert page.text('[data-host="full"]').split() == [
        *("c5.large", "$0.0850/h", "full", "CPU", "93%", "Mem", "8%"),
        *("on-demand", "·", "1", "pod"),
    ]
    assert page.rows("#moves") == [["Empty", "idle", "nothing", "$496"]]
    (huge,) = page.rows("#pending")
    assert huge[0::3] == ["default/huge", "cannot be placed"]
    assert huge[4] == plan["unschedulable"][0]["reason"]
    assert page.rows("#budgets") == [
        ["default", "3", "0", "1", "1 of 1", "1 of 1", "1 of 1"],
        ["default/db", "always blocks", "0", "0"],
    ]
    assert [row[:2] for row in page.rows("#cluster-api")] == [
        ["default/main", "0 of 1"],
        ["m1", "default/main"],
    ]

    page.find('[data-host="guarded"]').click()
    (explained,) = ask("explain nodes guarded", cluster())["nodes"]
    (blocker,) = explained["methods"]["consolidation"]["blockers"]
    assert f"PodDisruptionBudget {blocker['message']}" in page.text("#detail")


def test_the_bound_of_an_empty_cluster_is_the_plans(draw, ask):
    objects = [pool(), deployment(replicas=40)]
    page, plan = draw(objects), ask("plan", objects)
    cost = [0, plan["cost"]["launch"], plan["cost"]["lowerBound"]]
    assert list(map(dollars, page.texts(".figure"))) == [round(730 * price) for price in cost]
    assert len(page.texts(".card.planned")) == len(plan["nodeClaims"])
    assert page.rows("#pending")[0][:2] == ["default/web", "40"]


def test_pods_to_come_show_on_their_node(draw):
    page = draw([node("roomy"), deployment(replicas=2)])
    assert page.text(".card").endswith("0 pods, 2 to come")
    assert page.rows("#pending")[0][3:] == ["has room", "roomy"]


def test_markup_stays_text(draw, browser):
    objects = [*cluster(), with_metadata(node("named"), name=MARKUP)]
    page = draw(objects)
    assert MARKUP in page.texts(".name")
    assert page.rows("#cluster-api")[1][-1] == MARKUP
    page.find('[data-host="fixed"]').click()
    assert f"note={MARKUP}" in page.texts("#detail li")
    assert page.texts("img") == []
    assert browser.title == "standard input · tenon"


def test_searching_and_sorting(draw):
    page = draw(cluster())
    assert page.texts(".name") == ["idle", "full", "guarded", "fixed"]
    Select(page.find("#order")).select_by_visible_text("name")
    assert page.texts(".name") == ["full", "idle", "guarded", "fixed"]
    for search, names in [
        ("C5 -large", []),
        ("app=db", ["guarded"]),
        ("c5. -web", ["idle", "guarded"]),
    ]:
        page.press("/", search)
        assert page.texts(".name") == names
        assert page.rows("#moves") == []
        page.press(Keys.ESCAPE)
        page.find("h1").click()

    Select(page.find("#layout")).select_by_visible_text("table")
    for order in (["guarded", "full", "fixed", "idle"], ["fixed", "idle", "full", "guarded"]):
        page.find('[data-key="nodes column 6"]').click()
        assert [row[0] for row in page.rows("#map")] == order


def test_the_keyboard_reaches_a_node_and_comes_back(draw):
    page = draw(cluster())
    page.press("/", *[Keys.TAB] * 4)
    assert page.focus() == "node idle"
    page.press(Keys.ARROW_RIGHT, Keys.ENTER)
    assert (page.focus(), page.text("#detail h2")) == ("detail", "full")
    page.press(Keys.ESCAPE)
    assert page.focus() == "node full"
    assert not page.find("#detail").is_displayed()
    page.press(Keys.ARROW_DOWN)
    assert page.focus() == "node fixed"


def test_light_and_dark(draw, browser):
    def is_dark():
        colour = page.find("body").value_of_css_property("background-color")
        return int(re.search(r"\d+", colour)[0]) < 128

    page = draw([])
    for scheme in ("light", "dark"):
        preference = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", preference)
        assert is_dark() == (scheme == "dark")
    page.find("#theme").click()
    assert not is_dark()


def test_many_nodes_are_squares_until_a_search_narrows_them(draw):
    page = draw([node(f"n{i}") for i in range(120)])
    assert (len(page.texts(".square")), page.texts(".card")) == (120, [])
    page.press("/", "n119")
    assert (page.texts(".square"), page.texts(".name")) == ([], ["n119"])


def test_the_server_answers_only_reads_by_a_local_name(tenon_bin, tmp_path):
    (tmp_path / "in.json").write_text(listed(cluster()))
    with serving(tenon_bin, tmp_path / "log", "-f", tmp_path / "in.json") as view:
        for host in ("localhost", "LOCALHOST:9", f"127.0.0.1:{view.port}", "[::1]:80"):
            assert "guarded" in view.request(host=host).text
        foreign = ("example.com", "localhost.example.com", "127.0.0.10", "localhost:1@a", "", None)
        for host in foreign:
            for path in ("/", "/picture"):
                response = view.request(path, host=host)
                assert (response.status, "guarded" in response.text) == (403, False)
        assert view.request(method="POST").status in (405, 501)
        assert view.request().getheader("X-Frame-Options") == "DENY"
        version = json.loads(view.request("/picture").text)["version"]
        assert json.loads(view.request(f"/picture?{version}").text)["picture"] is None


def test_an_open_page_follows_its_files(tenon_bin, browser, tmp_path):
    path = tmp_path / "in.json"
    path.write_text(listed([node("first")]))
    with serving(tenon_bin, tmp_path / "log", "-f", path) as view:
        page = Page(browser, view.url)
        path.write_text("kind: [")
        eventually(lambda: "in.json" in page.text("#problem"), "the fault to show")
        assert page.texts(".name") == ["first"]
        path.write_text(listed([node("second")]))
        eventually(lambda: page.texts(".name") == ["second"], "the new node")
        assert not page.find("#problem").is_displayed()
    eventually(lambda: "does not answer" in page.text("#problem"), "the end to show")


def test_it_refuses_to_start_on_bad_input_or_a_taken_port(run_tenon, tenon_bin, tmp_path):
    assert "missing.yaml" in run_tenon("view", "-p", "0", "-f", "missing.yaml", status=1).stderr
    assert "name them with -f" in run_tenon("view", "-p", "0", status=1).stderr
    assert "html" in run_tenon("explain", "nodes", "-o", "html", status=2).stderr
    (tmp_path / "in.json").write_text(listed([]))
    with serving(tenon_bin, tmp_path / "log", "-f", tmp_path) as view:
        assert (
            "cannot listen" in run_tenon("view", "-p", view.port, "-f", tmp_path, status=1).stderr
        )
