"""OSV's API, after docs/api and go/internal/api/query_affected.go in google/osv.dev."""

import json

from tests.servers.loopback import Server, json_reply

ECOSYSTEMS = {"npm", "PyPI", "crates.io", "Go", "RubyGems"}


class OsvServer(Server):
    def __init__(self):
        super().__init__()
        self.records = {}
        self.page_size = 1000
        self.table = {"url": self.url}

    def add(self, id, name, versions=None, *, ecosystem="npm", fixed=(), **fields):
        """With no `versions`, it affects all of them."""
        ranges = [[{"introduced": "0"}, {"fixed": each}] for each in fixed]
        affected = {
            "package": {"ecosystem": ecosystem, "name": name},
            "ranges": [
                {"type": "ECOSYSTEM", "events": events}
                for events in ranges or ([] if versions else [[{"introduced": "0"}]])
            ],
            "versions": versions or [],
        }
        self.records[id] = {"id": id, "modified": "2026-01-01T00:00:00Z", "affected": [affected]}
        self.records[id] |= fields

    @property
    def asked(self):
        batches = (json.loads(r.body)["queries"] for r in self.requests if r.method == "POST")
        return {query["package"]["name"] for batch in batches for query in batch}

    def answer(self, request):
        if (request.method, request.path) == ("POST", "/v1/querybatch"):
            queries = json.loads(request.body)["queries"]
            if len(queries) > 1000 or any(
                q["package"]["ecosystem"] not in ECOSYSTEMS for q in queries
            ):
                return json_reply({"code": 3, "message": "invalid query"}, 400)
            return json_reply({"results": [self._page(query) for query in queries]})
        if record := self.records.get(request.path.removeprefix("/v1/vulns/")):
            return json_reply(record)
        return json_reply({"code": 5, "message": "Bug not found."}, 404)

    def _page(self, query):
        hits = [
            {"id": record["id"], "modified": record["modified"]}
            for record in self.records.values()
            for affected in record["affected"]
            if affected["package"] == query["package"]
            and query.get("version") in (affected["versions"] or [query.get("version")]) + [None]
        ]
        start = int(query.get("page_token", 0))
        end = start + self.page_size
        page = {"vulns": hits[start:end]} if hits else {}
        return page | ({"next_page_token": str(end)} if hits[end:] else {})
