import numpy as np

SUBJECTS, PER_SUBJECT, RARE = 25, 800, 20


def test_a_rare_subject_survives_and_k_can_be_compared(broker, serve, code_in):
    guide = {}
    exec(code_in("embeddings", "python"), guide)
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(SUBJECTS + 1), [PER_SUBJECT] * SUBJECTS + [RARE])
    vectors = rng.normal(size=(SUBJECTS + 1, 384))[subjects]
    vectors += rng.normal(0, 0.5, vectors.shape)
    vectors = (vectors * rng.uniform(0.1, 10, (len(vectors), 1))).astype(np.float32)
    ids = [f"{subject}/{row}" for row, subject in enumerate(subjects)]
    topic = broker.create_topic(2)
    starts = range(0, len(ids), 500)
    broker.produce(
        topic, [guide["to_message"](ids[s : s + 500], vectors[s : s + 500]) for s in starts]
    )

    with serve(code_in("embeddings", "toml"), topic) as server:
        assert server.wait_count("embeddings", len(ids))["rejected"] == {}
        url = "/v1/streams/embeddings"
        clusters = server.get(f"{url}/clustering", k=50, examples=5, fresh=True)["clusters"]
        curve = server.get(f"{url}/cost-curve", ks="20,50,100")

    costs = [entry["cost"] for entry in curve["costs"]]
    assert costs == sorted(costs, reverse=True) and curve["suggested_k"] == 50
    found = {}
    for cluster in clusters:
        (subject,) = {int(example["id"].split("/")[0]) for example in cluster["examples"]}
        found[subject] = found.get(subject, 0) + cluster["weight"]
        for example in cluster["examples"]:
            assert example["point"] == vectors[int(example["id"].split("/")[1])].tolist()
    assert found.keys() == set(range(SUBJECTS + 1))
    assert 0.5 * RARE < found[SUBJECTS] < 1.5 * RARE
