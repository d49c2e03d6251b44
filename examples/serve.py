"""Serve a shop's recommendations on this machine, and take up each new model without a failed request.

pip install flask waitress
python examples/serve.py shop.arrow --port 8000
curl 'http://127.0.0.1:8000/recommend?user=alice&k=5'
"""

import argparse
import logging
import threading
import time
from pathlib import Path

from flask import Flask, request
from waitress import create_server

import graphembed as ge

SECONDS_BETWEEN_LOOKS = 0.5
MOST_RESULTS = 100


class Latest:
    """The newest model at a path that has answered a query. Until then, the one before it goes on answering."""

    def __init__(self, path):
        self.path, self.seen = path, None
        self.reload()
        threading.Thread(target=self.watch, daemon=True).start()

    def reload(self):
        status = self.path.stat()
        if self.seen != (stamp := (status.st_ino, status.st_mtime_ns)):
            self.seen = stamp
            model = ge.load(self.path)
            model.recommend_batch(model.keys.take(model.askers()[:1]))  # reads and checks all that a query needs
            self.model = model

    def watch(self):
        while True:
            time.sleep(SECONDS_BETWEEN_LOOKS)
            try:
                self.reload()
            except Exception as error:
                logging.error("Keeping the model in use: %s", error)


def application(latest):
    app = Flask(__name__)

    @app.get("/recommend")
    def recommend():
        """For ?user=ID, or for ?item=A&item=B. Strangers get popular items, and are told so."""
        given = request.args
        who = {"user": given["user"]} if "user" in given else {"basket": given.getlist("item")}
        k = min(given.get("k", 10, int), MOST_RESULTS)
        ranking = latest.model.recommend(**who, k=k, where=given.getlist("where"), fallback=True)
        return {"items": [{"item": item, "score": score} for item, score in ranking], "popular": ranking.popular}

    @app.errorhandler(ge.InputError)
    def refuse(error):
        return {"error": str(error)}, 400

    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--port", type=int, default=8000, help="0 takes any that is free")
    options = parser.parse_args()
    server = create_server(application(Latest(options.model)), host="127.0.0.1", port=options.port)
    print(f"http://127.0.0.1:{server.effective_port}", flush=True)
    server.run()
