"""Real Prometheus, with the shipped configuration, scrapes the running service."""

import contextlib
import itertools
import json
import math
import re
import subprocess

import httpx
import pytest
import yaml

from support.tools import ROOT, free_port, need
from support.wait import until

PROMETHEUS = ROOT / "deploy" / "prometheus"
DASHBOARD = json.loads((ROOT / "deploy" / "grafana" / "dashboards" / "coreset.json").read_text())
RULES = yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"][0]["rules"]
MANUAL = (ROOT / "docs" / "operations.md").read_text()
VARIABLES = {"$stream": "busy", "$objective": "k-median", "$__rate_interval": "5m"}


def local_config(service, folder):
    """The shipped file, with this machine's target and token file in place of Compose's."""
    config = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
    config["global"]["scrape_interval"] = "2s"
    config["rule_files"] = [str(PROMETHEUS / name) for name in config["rule_files"]]
    (job,) = config["scrape_configs"]
    del job["dns_sd_configs"]
    job["static_configs"] = [{"targets": [f"127.0.0.1:{service.port}"]}]
    job["authorization"]["credentials_file"] = str(folder / "token")
    (folder / "token").write_text(service.token)
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    return folder / "prometheus.yml"


@pytest.fixture(scope="module")
def query(service, tmp_path_factory):
    folder, address = tmp_path_factory.mktemp("prometheus"), f"127.0.0.1:{free_port()}"
    command = [
        need("prometheus"),
        f"--config.file={local_config(service, folder)}",
        f"--storage.tsdb.path={folder / 'data'}",
        f"--web.listen-address={address}",
    ]

    def run_query(expression):
        for name, value in VARIABLES.items():
            expression = expression.replace(name, value)
        answer = client.get("/api/v1/query", params={"query": expression})
        assert answer.status_code == 200, answer.text
        return [row for row in answer.json()["data"]["result"] if has_value(row)]

    def is_ready():
        with contextlib.suppress(httpx.TransportError):
            return client.get("/-/ready").is_success

    client = httpx.Client(base_url=f"http://{address}", timeout=60, trust_env=False)
    with client, subprocess.Popen(command) as process:
        try:
            until(is_ready)
            until(lambda: run_query('up{job="coreset"} == 1'), interval=0.5)
            yield run_query
        finally:
            process.kill()


def has_value(row):
    return math.isfinite(float(row["value"][1]))


def exported_names(service):
    return set(re.findall(r"^# TYPE (\w+)", service.client.get("/metrics").text, re.MULTILINE))


def test_every_panel_has_data(service, broker, query):
    topic = service.get("/v1/streams/busy")["topic"]
    waiting = {
        target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", [])
    }
    assert len(waiting) > 20
    steps = itertools.count()

    def all_have_data():
        # Rates need traffic between two scrapes.
        broker.produce(topic, ["not a point", json.dumps({"x": next(steps), "y": 1})])
        service.get("/v1/streams/busy/clustering", fresh=True)
        waiting.difference_update([expression for expression in waiting if query(expression)])
        return not waiting

    until(all_have_data, explain=lambda: "\n".join(waiting), interval=1)


@pytest.mark.parametrize(("name", "value"), [("stream", "quiet"), ("objective", "k-line")])
def test_the_dashboard_variables_offer_their_values(query, name, value):
    (variable,) = (each for each in DASHBOARD["templating"]["list"] if each["name"] == name)
    series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
    assert until(lambda: value in {row["metric"][label] for row in query(series)}, interval=0.5)


def test_every_alert_reads_series_that_exist(query):
    for name in {name for rule in RULES for name in re.findall(r"coreset_\w+", rule["expr"])}:
        assert until(lambda name=name: query(name), explain=lambda name=name: name, interval=0.5)


def test_a_scrape_needs_the_token(service):
    assert service.client.get("/metrics", headers={"Authorization": ""}).status_code == 401


def test_the_metrics_follow_the_naming_rules(service):
    body = service.client.get("/metrics").content
    subprocess.run([need("promtool"), "check", "metrics"], input=body, check=True)
    assert all(name.startswith("coreset_") for name in exported_names(service))


def test_the_manual_lists_every_metric_and_runbook_line(service):
    names = {name for name in exported_names(service) if not name.startswith("coreset_process_")}
    assert {name for name in names if f"`{name}`" not in MANUAL} == set()
    for rule in RULES:
        assert rule["alert"] in MANUAL
        assert rule["annotations"]["runbook"] in MANUAL
