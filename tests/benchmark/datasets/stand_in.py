"""A loopback server that answers as OpenML and UCI do. Every URL that it gives is its own."""

import gzip
import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import arff
import pandas as pd

NAMESPACE = 'xmlns:oml="http://openml.org/openml"'


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        self.server.asked.append(path)
        if "location" in self.path:  # the Parquet client asks for its bucket's region
            replies = [(200, b"<LocationConstraint></LocationConstraint>")]
        else:
            replies = self.server.replies.get(path) or [refusal(111)]
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        if reply is None:
            self.server.closing.wait(60)
            return
        status, body = reply
        self.send_response(status)
        if not path.endswith((".pq", ".zip")):
            body = gzip.compress(body)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Type", "text/xml; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"1"')
        self.send_header("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


class StandIn(ThreadingHTTPServer):
    """`replies` maps a path to its answers in turn. The last repeats, and None never answers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies, self.asked, self.closing = {}, [], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def publish(self, number, table, target, parquet=False, **fields):
        fields = {"id": number, "name": "table", "version": 1, "format": "ARFF"} | fields
        fields |= {"url": f"{self.url}/{number}.arff", "default_target_attribute": target}
        if parquet:
            fields["parquet_url"] = f"{self.url}/bucket/dataset_{number}.pq"
            self.replies[f"/bucket/dataset_{number}.pq"] = [(200, table.to_parquet())]
        else:
            self.replies[f"/{number}.arff"] = [(200, as_arff(table))]
        self.replies[f"/data/{number}"] = [(200, xml("data_set_description", fields))]


def xml(root, fields):
    inner = "".join(f"<oml:{key}>{value}</oml:{key}>" for key, value in fields.items())
    return f"<oml:{root} {NAMESPACE}>{inner}</oml:{root}>".encode()


def refusal(code):
    return 412, xml("error", {"code": code, "message": "Refused"})


def as_arff(table):
    def kind(column):
        if isinstance(column.dtype, pd.CategoricalDtype):
            return [str(level) for level in column.cat.categories]
        return "NUMERIC" if pd.api.types.is_numeric_dtype(column) else "STRING"

    attributes = [(name, kind(column)) for name, column in table.items()]
    text = io.StringIO()
    arff.dump(
        {"relation": "table", "attributes": attributes, "data": table.to_numpy().tolist()}, text
    )
    return text.getvalue().encode()
