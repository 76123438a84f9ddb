"""Serve a folder's projects on this machine alone."""

from __future__ import annotations

import logging
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from waitress.server import create_server

from regbayes.errors import RegBayesError
from regbayes.workbench.addresses import HOME
from regbayes.workbench.app import create_app
from regbayes.workbench.guard import HOST
from regbayes.workbench.pages.common import usual_author
from regbayes.workbench.project import Project
from regbayes.workbench.projects import OWN, Projects
from regbayes.workbench.starting import start_demo
from regbayes.workbench.uploads import MOST_MEGABYTES


def serve(folder: Path, port: int, announce: Callable[[str], None], demo: bool = False) -> None:
    """Serve until stopped. Port 0 takes a free one. `announce` gets the address once it answers."""
    with _opened(folder) as project, _listening(port) as listener, ExitStack() as stack:
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        app = create_app(project, token, port)
        projects: Projects = stack.enter_context(closing(app.config["PROJECTS"]))
        has_others = any(x.key != OWN for x in projects.listed())
        if demo and not (project.is_started or has_others):
            start_demo(project, usual_author())
        server = create_server(
            app, sockets=[listener], max_request_body_size=(MOST_MEGABYTES + 1) * 2**20
        )
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        announce(f"http://{HOST}:{port}{HOME if has_others else '/'}?token={token}")
        server.run()


@contextmanager
def _opened(folder: Path) -> Iterator[Project]:
    """Open a project that only its owner can read, and leave it whole in one file afterwards."""
    own = folder / "workbench"
    names = {path.name for path in own.glob("[!.]*")} - {"lock"}
    if names and "project.sqlite" not in names:
        raise RegBayesError(f"{own} holds files, but no project. Move it, or name another folder.")
    project = Project(folder)
    # Closing the database moves its log into its file. A project leaves it open for a slow job.
    with closing(project.database), closing(project):
        with suppress(OSError):  # a disk that has no permissions
            own.chmod(0o700)
            for path in own.glob("project.sqlite*"):
                path.chmod(0o600)
        yield project


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError:
        raise RegBayesError(
            f"Port {port} cannot be used. Choose another, or drop --port."
        ) from None
