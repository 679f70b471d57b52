"""examples/serving.py, behind threads and forked processes while the model changes."""

import multiprocessing
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from examples.serving import Worker, publish
from tests.helpers import LABELS, TEXTS, build_trained_pipeline

VERSION_COUNT = 4
CLIENT_COUNT = 8


def classify_until_last_version(worker, queue):
    labels = []
    while labels[-1:] != [f"card{VERSION_COUNT}"]:
        labels.append(worker.classify("where is my card"))
        if len(labels) == 1 or labels[-1] != labels[-2]:
            queue.put(None)
    queue.put(labels)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_answer_with_every_version_in_order(tmp_path):
    _, clf = build_trained_pipeline()
    context = multiprocessing.get_context("fork")
    clf.rename_label("card", "card0")
    publish(clf, tmp_path)
    worker = Worker(tmp_path)
    queues = [context.Queue() for _ in range(2)]
    for queue in queues:
        context.Process(
            target=classify_until_last_version, args=(worker, queue), daemon=True
        ).start()
    for version in range(1, VERSION_COUNT + 1):
        assert [queue.get(timeout=60) for queue in queues] == [None, None]
        clf.rename_label(f"card{version - 1}", f"card{version}")
        publish(clf, tmp_path, keep=1)
    for queue in queues:
        assert queue.get(timeout=60) is None
        labels = queue.get(timeout=60)
        assert labels == sorted(labels)
        assert set(labels) == {f"card{version}" for version in range(VERSION_COUNT + 1)}
    assert len(list(tmp_path.glob("v*"))) == 1


def start_server(worker):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            text = self.rfile.read(int(self.headers["Content-Length"])).decode()
            body = str(worker.classify(text)).encode()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 4 * CLIENT_COUNT

    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def post_text(server, text):
    connection = HTTPConnection(*server.server_address, timeout=120)
    try:
        connection.request("POST", "/", text.encode())
        return connection.getresponse().read().decode()
    finally:
        connection.close()


@pytest.mark.parametrize("has_parser", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_threaded_http_server_answers_correctly_during_reloads(tmp_path, load_english, has_parser):
    _, clf = build_trained_pipeline(load_english() if has_parser else None)
    publish(clf, tmp_path)
    worker = Worker(tmp_path)

    def send_requests(client):
        rows = list(enumerate(3 * TEXTS))
        return [post_text(server, f"{text} ref{client}x{row}") for row, text in rows]

    with start_server(worker) as server:
        try:
            with ThreadPoolExecutor(CLIENT_COUNT) as pool:
                responses = pool.map(send_requests, range(CLIENT_COUNT))
                clf.learn(["open a mortgage"], ["loan"])
                publish(clf, tmp_path, keep=1)
                assert list(responses) == [3 * LABELS] * CLIENT_COUNT
            assert post_text(server, "open a mortgage ref0x0") == "loan"
        finally:
            server.shutdown()
    assert "ref0x0" not in worker.nlp.vocab.strings


def test_reload_frees_the_previous_pipeline(tmp_path):
    _, clf = build_trained_pipeline()
    publish(clf, tmp_path)
    worker = Worker(tmp_path)
    previous = weakref.ref(worker.nlp)
    publish(clf, tmp_path)
    assert worker.classify("where is my card") == "card"
    assert previous() is None
