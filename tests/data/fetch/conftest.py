import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path not in self.server.files:
            self.send_error(404)
            return
        body, length = self.server.files[self.path]
        self.send_response(200)
        if length is not None:
            self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.requests = {}, []

    def url(self, name):
        return f"http://127.0.0.1:{self.server_port}/{name}"

    def publish(self, name, body, length=None):
        """Serve `body`, announcing `length` bytes if given, and return its address."""
        self.files[f"/{name}"] = body, length
        return self.url(name)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Server() as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def stand_in_hub(monkeypatch):
    """Replaces the Hub by {corpus: {official split: rows}}, and gives the list of the corpora that are then asked for.

    A corpus that is left out cannot be reached.
    """
    import datasets

    names = {
        ("EdinburghNLP/xsum", None): "xsum",
        ("abisee/cnn_dailymail", "3.0.0"): "cnndm",
        ("lytang/MeetingBank-transcript", None): "meetings",
        ("knkarthick/samsum", None): "samsum",
    }

    def make(contents):
        loads = []

        def load_dataset(repository, config):
            loads.append(name := names[repository, config])
            if name not in contents:
                raise ConnectionError("no route")
            tables = {split: datasets.Dataset.from_list(rows) for split, rows in contents[name].items()}
            return datasets.DatasetDict(tables)

        monkeypatch.setattr(datasets, "load_dataset", load_dataset)
        return loads

    return make
