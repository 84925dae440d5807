import json

import numpy as np
from pytest import approx

STATES = np.array([[300_000, 40, 0.3], [300_000, 60, 0.7], [380_000, 60, 0.7]])
SCALES = np.array([5000, 1, 0.05])
SLOPES = np.array([300, 500])
COUNT = 12_000
IN_BAR = """
[[streams]]
name = "bar"
fields = ["pressure_bar", "temp_c", "load"]
scales = [0.05, 1, 0.05]
objectives = ["k-median"]
k = 8
"""


def reading(pressure, temperature, load, power=0):
    pressures = {"pressure_pa": pressure, "pressure_bar": pressure / 1e5}
    return {**pressures, "temp_c": temperature, "load": load, "power_kw": power}


def centers(answer):
    return np.array([cluster["center"] for cluster in answer["clusters"]])


def test_states_outliers_and_lines_in_any_unit(broker, serve, code_in):
    rng = np.random.default_rng(0)
    values = rng.normal(STATES[rng.choice(3, COUNT, p=[0.5, 0.3, 0.2])], SCALES)
    power = rng.normal(rng.choice(SLOPES, COUNT) * values[:, 2], 2)
    topic = broker.create_topic(1)
    broker.produce(topic, [json.dumps(reading(*row)) for row in np.c_[values, power].tolist()])

    with serve(code_in("telemetry", "toml") + IN_BAR, topic) as server:

        def ask(name, path, **params):
            server.wait_count(name, COUNT)
            return server.get(f"/v1/streams/{name}/{path}", fresh=True, **params)

        def scores(name):
            readings = [reading(301_500, 60.5, 0.72), reading(301_500, 95, 0.72)]
            answer = server.client.post(f"/v1/streams/{name}/assign?k=3", json=readings).json()
            return [entry["outlier_score"] for entry in answer["assignments"]]

        assert ask("states", "cost-curve")["suggested_k"] == 3
        pascal, bar = ask("states", "clustering", k=3), ask("bar", "clustering", k=3)
        assert centers(pascal) / SCALES == approx(STATES / SCALES, abs=0.15)
        assert centers(bar) * [1e5, 1, 1] == approx(centers(pascal))
        assert bar["cost"] == approx(pascal["cost"])
        usual, overheated = scores("states")
        assert usual < 1 and overheated > 10
        assert scores("bar") == approx([usual, overheated])

        lines = ask("efficiency", "clustering", k=2)["clusters"]
        slopes = sorted(rise / run for line in lines for run, rise in line["directions"])
        assert slopes == approx(SLOPES, rel=0.02)
        assert all(line["ends"][0][0] < 0.3 and line["ends"][1][0] > 0.7 for line in lines)
