import pytest

from support.broker import Broker
from support.tools import need


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """One real Apache Kafka for the whole run. It creates no topic by itself."""
    need("java")
    need("mvn")
    with Broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running
