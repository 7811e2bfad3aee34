"""A catalog's web service, which answers in JSON."""

import json
from collections.abc import Mapping
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlencode

from reconciler import __version__
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure
from reconciler.net import failures, retries

if TYPE_CHECKING:
    from reconciler.net.client import Answer

MAX_ANSWER_BYTES = 16 * 2**20
_LONGEST_DETAIL = 200
_HEADERS = {"User-Agent": f"skillmcp/{__version__}", "Accept": "application/json", "Accept-Encoding": "gzip"}

JsonObject = Mapping[str, object]


class Service(NamedTuple):
    """Where a catalog is, and what messages call it."""

    name: str
    site: str
    mirror_variable: str
    """The variable that names another site to ask in its place."""

    def get(self, machine: Machine, path: str, query: Mapping[str, str | int] | None = None) -> JsonObject:
        """The object that the service answers with. A 404 is a `Failure` with the code NOT_FOUND."""
        # Here, because commands that ask no catalog import this module too.
        from reconciler.net.client import HttpClient, Request
        from reconciler.net.routes import basic_authorization, split_login

        site, login = split_login(machine.env.get(self.mirror_variable) or self.site)
        url = site.rstrip("/") + path
        if query:
            url += "?" + urlencode(query)
        headers = dict(_HEADERS)
        if login:
            headers["Authorization"] = basic_authorization(login)
        request = Request(service=self.name, url=url, headers=headers, time_limit=retries.CATALOG_TIME_LIMIT)
        with closing(HttpClient(machine)) as http:
            return http.send(request, self._read)

    def malformed(self) -> Failure:
        message = f"{self.name} sent an answer that is not in its usual form"
        return Failure(Code.BAD_ANSWER, message, hint="Try again later.")

    def _read(self, answer: "Answer") -> JsonObject:
        data = _json_object(self._body(answer))
        explanation = data or {}
        if answer.status != 200 or "error" in explanation:
            detail = str(explanation.get("error") or explanation.get("detail") or "")
            raise failures.refused(self.name, answer.status, answer.headers, detail=detail[:_LONGEST_DETAIL])
        if data is None:
            raise self.malformed()
        return data

    def _body(self, answer: "Answer") -> bytearray:
        body = bytearray()
        for chunk in answer.chunks:
            body += chunk
            if len(body) > MAX_ANSWER_BYTES:
                raise Failure(Code.OVER_LIMIT, f"{self.name} sent more than {MAX_ANSWER_BYTES >> 20} MB")
        return body


def _json_object(body: bytearray) -> JsonObject | None:
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        return None
    return data if isinstance(data, dict) else None
