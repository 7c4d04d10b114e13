"""A loopback server that answers as OpenML, UCI and GitHub do. It gives only its own URLs."""

import gzip
import io
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import arff
import numpy as np
import pandas as pd

NAMESPACE = 'xmlns:oml="http://openml.org/openml"'
UNKNOWN = {"task": 151, "study": 601}  # OpenML's error codes
TASK_TYPES = {
    "classification": (1, "Supervised Classification"),
    "regression": (2, "Supervised Regression"),
    "clustering": (5, "Clustering"),
}
#: Replies that close the connection before the answer or in the middle of it, or never end it.
DROP, CUT, TRICKLE = "drop", "cut", "trickle"
BUSY = 503, b"<html><body>Service Unavailable</body></html>"


def rate_limit(retry_after):
    return 429, b"Too Many Requests", {"Retry-After": str(retry_after)}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        self.server.asked.append(path)
        replies = self.server.replies.get(path) or [refusal(UNKNOWN.get(path.split("/")[1], 111))]
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        if reply is None:
            self.server.closing.wait(60)
            return
        if reply in (DROP, CUT, TRICKLE):
            return self.misbehave(reply)
        status, body, *headers = reply
        self.send_response(status)
        for name, value in dict(*headers).items():
            self.send_header(name, value)
        if not path.endswith((".pq", ".zip")):
            body = gzip.compress(body, 1)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Type", "text/xml; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def misbehave(self, how):
        if how != DROP:
            self.send_response(200)
            self.send_header("Content-Length", "100000")
            self.end_headers()
            self.wfile.write(b"<")
        with suppress(OSError):
            while how == TRICKLE and not self.server.closing.wait(0.02):
                self.wfile.write(b" ")

    def log_message(self, *arguments):
        pass


class StandIn(ThreadingHTTPServer):
    """`replies` maps a path to its answers in turn. The last repeats, and None never answers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.replies, self.asked, self.closing = {}, [], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *error):
        self.stop()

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
        self.replies[f"/{number}.arff"] = [(200, as_arff(table))]
        self.replies[f"/data/{number}"] = [(200, xml("data_set_description", fields))]

    def publish_task(self, number, dataset, target, splits, kind="classification"):
        """`splits[repeat][fold]` is a pair of training and test row ids. One fold is a hold-out."""
        folds = len(splits[0])
        parameters = {"number_repeats": len(splits), "number_folds": folds if folds > 1 else ""}
        procedure = elements(
            {
                "type": "crossvalidation" if folds > 1 else "holdout",
                "data_splits_url": f"{self.url}/splits/{number}.arff",
            }
        ) + "".join(
            f'<oml:parameter name="{name}">{value}</oml:parameter>'
            for name, value in parameters.items()
        )
        source = elements({"data_set_id": dataset, "target_feature": target})
        type_id, type_name = TASK_TYPES[kind]
        fields = {"task_id": number, "task_type_id": type_id, "task_type": type_name}
        inputs = {
            "source_data": elements({"data_set": source}),
            "estimation_procedure": elements({"estimation_procedure": procedure}),
        }
        more = "".join(f'<oml:input name="{k}">{v}</oml:input>' for k, v in inputs.items())
        self.replies[f"/task/{number}"] = [(200, xml("task", fields, more))]
        self.replies[f"/splits/{number}.arff"] = [(200, splits_arff(splits))]

    def publish_suite(self, number, tasks, entity="task"):
        fields = {"id": number, "main_entity_type": entity, "name": "suite", "description": "Toys"}
        fields |= {"status": "active", "creation_date": "2024-01-01T00:00:00", "creator": 1}
        fields["tasks"] = "".join(elements({"task_id": task}) for task in tasks)
        self.replies[f"/study/{number}"] = [(200, xml("study", fields))]


def cross_validation(rows, folds, repeats=1):
    """Shuffled splits for `publish_task`."""
    orders = (np.random.default_rng(repeat).permutation(rows) for repeat in range(repeats))
    return [
        [(order[~np.isin(order, test)], test) for test in np.array_split(order, folds)]
        for order in orders
    ]


def splits_arff(splits):
    header = ["@relation splits", "", "@attribute type {TRAIN,TEST}"]
    header += [f"@attribute {name} numeric" for name in ("rowid", "repeat", "fold")]
    lines = [
        f"{part},{row},{repeat},{fold}"
        for repeat, folds in enumerate(splits)
        for fold, (train, test) in enumerate(folds)
        for part, rows in (("TRAIN", train), ("TEST", test))
        for row in rows
    ]
    return "\n".join([*header, "", "@data", *lines, ""]).encode()


def elements(fields):
    return "".join(f"<oml:{key}>{value}</oml:{key}>" for key, value in fields.items())


def xml(root, fields, more=""):
    return f"<oml:{root} {NAMESPACE}>{elements(fields)}{more}</oml:{root}>".encode()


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
