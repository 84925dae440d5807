import io
import json
import threading
from datetime import UTC, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fastavro
import pytest

from coreset_service.decode import Decoder, RegistryUnavailable
from coreset_service.settings import Layout
from support.messages import as_rows, causes

DECIMAL = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
POSITION = {
    "type": "record",
    "name": "Position",
    "fields": [{"name": "x", "type": ["null", "double"]}, {"name": "y", "type": DECIMAL}],
}
LAYOUT = Layout(fields=("pos.x", "pos.y"), time_field="t", key_field="city")


def event_schema(position):
    time = {"type": "long", "logicalType": "timestamp-millis"}
    types = {"pos": position, "t": time, "city": "string"}
    fields = [{"name": name, "type": kind} for name, kind in types.items()]
    return {"type": "record", "name": "Event", "fields": fields}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        self.server.requests.append((path, self.headers["Authorization"]))
        absent = 404, {"error_code": 40403, "message": "Schema not found"}
        status, body = self.server.answers.get(path, absent)
        if status:  # Otherwise the connection is dropped.
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def registry():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.url = f"http://user:hunter2@127.0.0.1:{server.server_port}"
    server.requests = []
    reference = {"name": "Position", "subject": "position", "version": 1}
    schemas = {
        "/schemas/ids/1": {"schema": json.dumps(event_schema(POSITION))},
        "/schemas/ids/2": {"schema": '{"type": "object"}', "schemaType": "JSON"},
        "/schemas/ids/3": {"schema": "message Event {}", "schemaType": "PROTOBUF"},
        "/schemas/ids/4": {
            "schema": json.dumps(event_schema("Position")),
            "references": [reference],
        },
        "/subjects/position/versions/1": {"schema": json.dumps(POSITION), "id": 5, **reference},
    }
    server.answers = {path: (200, body) for path, body in schemas.items()}
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def framed(schema_id, payload):
    return b"\0" + schema_id.to_bytes(4, "big") + payload


def avro(x, schema_id=1):
    event = {
        "pos": {"x": x, "y": Decimal("2.5")},
        "t": datetime.fromtimestamp(60, UTC),
        "city": "a",
    }
    buffer = io.BytesIO()
    fastavro.schemaless_writer(buffer, event_schema(POSITION), event)
    return framed(schema_id, buffer.getvalue())


def test_avro_json_schema_and_plain_json_mix(registry):
    plain = b'{"pos": {"x": 3, "y": 2.5}, "t": 60, "city": "a"}'
    messages = [avro(1.0), avro(2.0, schema_id=4), framed(2, plain), plain, avro(4.0)]
    batch = Decoder(LAYOUT, registry.url).decode(messages)
    assert as_rows(batch) == [([x, 2.5], None, 60, None, "a") for x in (1, 2, 3, 3, 4)]
    assert registry.requests.count(("/schemas/ids/1", "Basic dXNlcjpodW50ZXIy")) == 1


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (avro(None), ("null_value", "pos.x")),
        (avro(1.0)[:-3], ("malformed", None)),
        (framed(2, b"{"), ("malformed", None)),
        (framed(3, b"\0"), ("unsupported_schema", None)),
        (framed(99, b"\0"), ("unknown_schema", None)),
        (framed(2**32 - 1, b"\0"), ("unknown_schema", None)),
    ],
)
def test_bad_data(registry, message, cause):
    batch = Decoder(LAYOUT, registry.url).decode([message, avro(1.0)])
    assert (batch.points.tolist(), causes(batch)) == ([[1, 2.5]], [cause])


def test_unknown_id_is_asked_for_once_in_a_batch_and_again_later(registry):
    decoder, messages = Decoder(LAYOUT, registry.url), [avro(1.0, schema_id=9)] * 50
    assert causes(decoder.decode(messages)) == [("unknown_schema", None)] * 50
    assert len(registry.requests) == 1
    registry.answers["/schemas/ids/9"] = registry.answers["/schemas/ids/1"]
    assert len(decoder.decode(messages).points) == 50


@pytest.mark.parametrize("path", ["/schemas/ids/4", "/subjects/position/versions/1"])
@pytest.mark.parametrize(
    "failure",
    [
        (None, b""),
        (503, {"error_code": 50301}),
        (401, {"error_code": 40101}),
        (404, b"<html>a proxy's page</html>"),
        (200, b"<html>a login page</html>"),
    ],
)
def test_outage_is_not_bad_data(registry, path, failure):
    decoder, messages = Decoder(LAYOUT, registry.url), [avro(1.0), avro(2.0, schema_id=4)]
    healthy, registry.answers[path] = registry.answers[path], failure
    with pytest.raises(RegistryUnavailable) as raised:
        decoder.decode(messages)
    assert "hunter2" not in str(raised.value)
    registry.answers[path] = healthy
    batch = decoder.decode(messages)
    assert (batch.points[:, 0].tolist(), batch.rejections) == ([1, 2], [])


def test_bad_url_is_refused_without_quoting_it():
    with pytest.raises(ValueError, match=r"^--registry-url must be an http:// or https:// URL$"):
        Decoder(LAYOUT, "user:hunter2@registry")
