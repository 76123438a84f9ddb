"""Several projects in one folder: keeping them apart, backups, and removal."""

import io
from contextlib import closing
from zipfile import ZipFile

import pytest
from projects import FRAME, start

from regbayes.workbench.project import Project
from regbayes.workbench.projects import Projects


@pytest.fixture
def shelf(client):
    with closing(client.application.config["PROJECTS"]) as projects:
        yield projects


def restore(client, content):
    return client.post("/projects/restore", data={"file": (io.BytesIO(content), "backup.zip")})


def words_alone(client, root="", **more):
    return client.post(f"{root}/settings", data={"language": "en", "title": "Changed", **more})


def test_a_page_writes_only_into_its_own_project(project, client, shelf):
    key, other = shelf.create()
    start(other)
    assert words_alone(client, f"/p/{key}").location.startswith(f"/p/{key}/")
    assert (project.title, other.title) == ("comments.csv", "Changed")
    assert words_alone(client, project=other.identity).status_code == 410
    from_other = {"Referer": f"http://localhost:8000/p/{key}/settings"}
    assert client.post("/refit", headers=from_other).status_code == 410
    assert words_alone(client, "/p/0123456789ab").status_code == 410
    assert project.title == "comments.csv"


def test_a_removed_project_keeps_its_work_until_its_name_is_typed(project, client, shelf):
    (run := project.served / "codes.csv").write_text("a run's file")
    key, other = shelf.create()
    start(other)
    typed = {"name": "comments.csv"}
    assert client.post("/projects/own/delete", data=typed).status_code == 409
    client.post("/projects/own/remove")
    assert words_alone(client).status_code == 410
    assert client.get("/").location == "/projects"
    assert client.post("/projects/own/delete", data={"name": "yes"}).status_code == 400
    client.post("/projects/own/bring-back")
    assert client.get("/documents").status_code == 200

    client.post("/projects/own/remove")
    client.post("/projects/own/delete", data=typed)
    assert [x.key for x in shelf.listed()] == [key]
    assert run.exists() and not list(project.folder.glob("results/*"))
    start(shelf.own)
    assert words_alone(client, project=project.identity).status_code == 410
    assert (
        client.post("/projects/own/remove", data={"project": project.identity}).status_code == 410
    )


def test_a_backup_opens_whole_here_and_in_a_folder_of_its_own(project, client, shelf, tmp_path):
    content = client.get("/projects/own/backup").data
    assert restore(client, content).status_code == 303
    (key,) = (x.key for x in shelf.listed() if x.title == "comments.csv (restored)")
    ZipFile(io.BytesIO(content)).extractall(tmp_path / "elsewhere")
    with closing(Project(tmp_path / "elsewhere")) as unpacked:
        for copy in (shelf.find(key), unpacked):
            assert copy.documents.frame.text.tolist() == FRAME.text.tolist()
            assert copy.versions.current.text == project.versions.current.text
            assert copy.results.current.counts == project.results.current.counts


def test_a_bad_backup_leaves_nothing_behind(project, client, shelf):
    content = client.get("/projects/own/backup").data
    with ZipFile(no_database := io.BytesIO(), "w") as archive:
        archive.writestr("workbench/project.sqlite", "no database " * 100)
    project.database.put("exports", [{"folder": "../../../.."}])
    reaching_out = client.get("/projects/own/backup").data
    for bad in (b"id,text", content[:-200], no_database.getvalue(), reaching_out):
        answer = restore(client, bad)
        assert answer.status_code == 400
        assert "damaged" in answer.text and str(project.folder) not in answer.text
    assert not list(project.folder.glob("projects/*"))


def test_projects_are_listed_after_a_restart_but_unused_ones_are_not_kept(tmp_path):
    with closing(Projects(Project(tmp_path))) as projects:
        key, project = projects.create()
        start(project)
        projects.create()
    with closing(Projects(Project(tmp_path))) as projects:
        assert [(x.key, x.title, x.n_codes) for x in projects.listed()] == [
            (key, "comments.csv", 4)
        ]
    assert len(list(tmp_path.glob("workbench/projects/*"))) == 1
