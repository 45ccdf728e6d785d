"""A web service whose threads share one learner, and simulated visitors who call it. Only buyers report."""

import json
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from http import HTTPStatus
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np

import assortopt as ao

PRICES = {"espresso": 7.5, "house blend": 5.5, "decaf": 7.0, "ethiopia": 10.5, "gift box": 29.0}
NAMES, REVENUES = list(PRICES), np.array(list(PRICES.values()))


def features(is_member):
    """A row per item: a constant, the price, and the price again for a member."""
    return np.column_stack([np.ones(len(NAMES)), REVENUES, REVENUES * is_member])


class Handler(BaseHTTPRequestHandler):
    """Each request has its own thread. The learner locks itself, so no handler needs a lock."""

    def do_POST(self):
        actions = {"/offer": self.offer, "/purchase": self.purchase, "/cancel": self.cancel}
        if self.path not in actions:
            return self.reply(HTTPStatus.NOT_FOUND, {"error": f"post to one of {list(actions)}"})
        try:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = actions[self.path](**request)
        except (ao.InputError, ValueError, TypeError) as error:  # the learner is unchanged, and the caller hears why
            return self.reply(HTTPStatus.BAD_REQUEST, {"error": str(error)})
        return self.reply(HTTPStatus.OK, answer)

    def offer(self, is_member):
        decision = self.server.learner.select(features(bool(is_member)), REVENUES)
        return {"decision": decision.id, "items": [NAMES[item] for item in decision.ranking]}

    def purchase(self, decision, item):
        self.server.learner.update(decision, NAMES.index(item))
        return {}

    def cancel(self, decision):
        self.server.learner.cancel(decision)
        return {}

    def reply(self, status, answer):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        """Print no line for each request."""


def post(address, path, **request):
    connection = HTTPConnection(*address)
    try:
        connection.request("POST", path, json.dumps(request))
        response = connection.getresponse()
        answer = json.load(response)
    finally:
        connection.close()
    if response.status != HTTPStatus.OK:
        raise RuntimeError(answer["error"])
    return answer


def visit(address, seed):
    """One simulated visitor. Returns what she spent."""
    rng = np.random.default_rng(seed)
    is_member = rng.random() < 0.3
    offer = post(address, "/offer", is_member=is_member)
    if rng.random() < 0.05:  # the page never loaded, so her silence says nothing about the items
        post(address, "/cancel", decision=offer["decision"])
        return 0.0
    utilities = features(is_member)[[NAMES.index(name) for name in offer["items"]]] @ [0.5, -0.2, 0.1]
    weights = np.append(np.exp(utilities), 1.0)
    item = rng.choice([*offer["items"], None], p=weights / weights.sum())
    if item is None:
        return 0.0
    post(address, "/purchase", decision=offer["decision"], item=item)
    return PRICES[item]


with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, tempfile.TemporaryDirectory() as folder:
    server.learner = ao.FisherUCB(n_features=3, max_items=2, seed=0, window=timedelta(minutes=30))
    threading.Thread(target=server.serve_forever).start()
    try:
        with ThreadPoolExecutor(4) as visitors:
            spent = list(visitors.map(visit, [server.server_address] * 400, range(400)))
        ao.save(server.learner, state := Path(folder, "learner.ao"))  # safe while requests are being served
    finally:
        server.shutdown()
    print(f"{len(spent)} visitors spent {sum(spent):.2f}. The saved estimate is {ao.load(state).theta.round(2)}")
