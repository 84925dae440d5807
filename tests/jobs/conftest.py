"""Each job runs on real Kafka, from the configuration printed in its guide."""

import re

import pytest

from support.server import Server
from support.tools import ROOT


@pytest.fixture
def code_in():
    def find(guide, language):
        text = (ROOT / "docs" / "guides" / f"{guide}.md").read_text()
        return re.search(f"```{language}\n(.*?)```", text, re.DOTALL)[1]

    return find


@pytest.fixture
def serve(broker, tmp_path):
    def start(config, topic, *flags):
        path = tmp_path / "job.toml"
        path.write_text(config)
        return Server(["--config", path, "--brokers", broker.address, "--topic", topic, *flags])

    return start
