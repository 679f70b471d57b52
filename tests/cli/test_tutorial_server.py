import json
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest
import spacy

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


@pytest.fixture
def post_json(model, tmp_path, monkeypatch):
    """Runs the tutorial's handler on a free loopback port."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(model, "router")
    namespace = {"__name__": "tutorial"}
    exec(re.findall(r"```python\n(.*?)```", TUTORIAL.read_text("utf8"), re.DOTALL)[-1], namespace)

    def send_request(value):
        with closing(HTTPConnection("127.0.0.1", server.server_port, timeout=120)) as connection:
            connection.request("POST", "/", json.dumps(value))
            response = connection.getresponse()
            return response.status, response.read()

    with ThreadingHTTPServer(("127.0.0.1", 0), namespace["Handler"]) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield send_request
        server.shutdown()
        thread.join()


def test_eight_clients_get_correct_labels(post_json, model, ticket_rows):
    requests = [[f"{text} ref{index}x", text] for index, (text, _) in enumerate(ticket_rows)]
    with ThreadPoolExecutor(8) as pool:
        actual = [json.loads(body) for _, body in pool.map(post_json, requests)]
    nlp = spacy.load(model)
    assert actual == [[doc._.hd_label for doc in nlp.pipe(texts)] for texts in requests]


@pytest.mark.parametrize("value", ["one text", [1], None])
def test_invalid_request_is_rejected(post_json, value):
    status, _ = post_json(value)
    assert status == 400
