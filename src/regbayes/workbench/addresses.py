"""Give each project addresses of its own, so that a page can only reach the one that it shows."""

from __future__ import annotations

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import regex

from regbayes.workbench.projects import OWN

HOME = "/projects"
KEY = "regbayes.project"
"""Where a request's environment has the key of its project."""
_START = regex.compile(r"/p/([0-9a-f]{12})(?=/|$)")


def root_of(key: str) -> str:
    """Return the prefix of a project's addresses."""
    return "" if key == OWN else f"/p/{key}"


def key_in(path: str) -> str:
    return found[1] if (found := _START.match(path)) else OWN


def by_project(app: WSGIApplication) -> WSGIApplication:
    """Mount the one application at the root of every project."""

    def mounted(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ.get("PATH_INFO", "")
        root = root_of(key := key_in(path))
        environ.update({KEY: key, "SCRIPT_NAME": root, "PATH_INFO": path[len(root) :] or "/"})
        return app(environ, start_response)

    return mounted
