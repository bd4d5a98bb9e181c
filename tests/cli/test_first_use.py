"""Where a newcomer's first commands would otherwise end without a way forward."""

import pytest

from support.tenon import ROOT

POOL = ROOT / "examples/nodepool.yaml"
WEB = ROOT / "examples/deployment.yaml"


def write_tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.mark.parametrize("command", [["plan"], ["explain", "pod", "web-0"]])
def test_input_without_a_pool_is_told_where_to_find_one(run_tenon, command):
    assert "examples/nodepool.yaml" in run_tenon(*command, "-f", WEB).stdout
    assert "examples/nodepool.yaml" not in run_tenon(*command, "-f", WEB, "-f", POOL).stdout


def test_explain_takes_a_name_as_kubectl_prints_it(run_tenon):
    assert run_tenon("explain", "pod/web-0", "-f", WEB).stdout.startswith("default/web-0 ")


def test_a_pattern_that_matches_nothing_is_reported_beside_those_that_do(run_tenon):
    result = run_tenon("catalog", "m5.large", "c5.lrage")
    assert "1 instance type." in result.stdout
    assert result.stderr == "warning: no instance type matches c5.lrage; did you mean c5.large?\n"


def test_a_url_is_not_taken_for_a_missing_file(run_tenon):
    assert "pipe `curl" in run_tenon("plan", "-f", "http://127.0.0.1/a.yaml", status=1).stderr


def test_a_chart_must_be_rendered(run_tenon, tmp_path):
    write_tree(tmp_path, {"Chart.yaml": "name: shop", "templates/web.yaml": "{{ end }}"})
    (line,) = run_tenon("plan", "-f", tmp_path, status=1).stderr.splitlines()
    assert "is a Helm chart; pipe `helm template`" in line


@pytest.mark.parametrize(
    ("text", "is_template"),
    [
        ("{{- if .Values.on }}\nkind: Pod\n", True),
        ("kind: Pod\n%{ if on }\n", True),
        ("kind: Pod\n  title: '{{ .Alert }}'\n", False),
    ],
)
def test_a_syntax_error_in_a_template_says_so(read, text, is_template):
    assert ("not rendered" in read(text, status=1).stderr) == is_template


def test_a_folder_may_hold_broken_yaml_that_is_no_manifest(run_tenon, tmp_path):
    write_tree(tmp_path, {"values.yaml": "a: b: c", "web.yaml": WEB.read_text()})
    result = run_tenon("plan", "-f", POOL, "-f", tmp_path)
    assert "values.yaml: skipped, as it holds no manifest: line 1" in result.stderr
    assert "for 50 pods" in result.stdout
    run_tenon("plan", "-f", tmp_path / "values.yaml", status=1)
    for encoding in ("utf-8", "utf-16"):
        (tmp_path / "values.yaml").write_text("kind: b: c", encoding)
        run_tenon("plan", "-f", tmp_path, status=1)


def test_nested_kustomizations_get_one_warning(run_tenon, tmp_path):
    folders = ["a", "a/inner", "b"]
    write_tree(tmp_path, {f"{name}/kustomization.yaml": "namePrefix: x-" for name in folders})
    warnings = run_tenon("plan", "-f", ".", cwd=tmp_path).stderr.splitlines()
    assert [line.split(": ")[1] for line in warnings] == ["./a", "./b"]


@pytest.mark.parametrize(
    ("group", "spec", "warned"),
    [
        ("example.com", {"replicas": 3}, True),
        ("example.com", {"template": {"spec": {"containers": []}}}, True),
        ("example.com", {"interval": "30s"}, False),
        ("controlplane.cluster.x-k8s.io", {"replicas": 3}, False),
    ],
)
def test_an_operators_pods_are_not_left_out_in_silence(read, group, spec, warned):
    item = {"apiVersion": f"{group}/v1", "kind": "Store", "metadata": {"name": "a"}, "spec": spec}
    assert ("the plan leaves out every Store" in read([item]).stderr) == warned


def test_a_comment_in_json_is_named_as_the_fault(read):
    text = '// exported\n{\n  "apiVersion": "v1",\n  "kind": "List",\n  "items": []\n}\n'
    assert "a comment must begin with #" in read(text, status=1).stderr
