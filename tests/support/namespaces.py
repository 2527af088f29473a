"""One namespace of a cluster, as its team calls it."""

import re

from tests.support.cluster import ENDINGS
from tests.support.definitions import unique
from tests.support.local import wait_for


class Space:
    def __init__(self, cluster, name):
        self.name, self._http = name, cluster.http

    @classmethod
    def make(cls, cluster, **settings):
        space = cls(cluster, unique("team").lower())
        cls(cluster, "default").json("PUT", f"/namespaces/{space.name}", settings)
        return space

    def api(self, method, path, json=None, **request):
        """No answer may show a name as it is stored, unless the caller sent it so."""
        headers = {"Cauce-Namespace": self.name}
        answer = self._http.request(method, "/api/v1" + path, json=json, headers=headers, **request)
        assert not re.search(self.name + r"\\+(u001f|x1f)", answer.text), answer.text
        return answer

    def json(self, method, path, json=None):
        answer = self.api(method, path, json)
        assert answer.is_success, answer.text
        return answer.json() if answer.content else None

    def deploy(self, workflow):
        name = unique("w")
        return self.json("PUT", f"/workflows/{name}", workflow | {"name": name})["name"]

    def start(self, workflow, **request):
        return self.json("POST", f"/workflows/{workflow}/runs", request)

    def hook(self, workflow, **request):
        return self._http.post(f"/webhooks/{self.name}/{workflow}", json={}, **request)

    def ended(self, run):
        return wait_for(lambda: (found := self.json("GET", f"/runs/{run}"))["status"] in ENDINGS and found)
