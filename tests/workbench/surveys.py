"""Drive a project of simulated survey waves through its forms, and read its screens."""

import html
import io
import re

import pandas as pd
from forms import edit, upload
from reviews import CONCEPTS
from studies import QUESTIONS, survey

WIDE = {"text": QUESTIONS, "several": "questions", "id": "id", "score": "score"}
WIDE |= {"weights": "weight", "title": "Our guests", "wave": "Jan"}


def as_file(table, name="wave.csv"):
    return io.BytesIO(table.to_csv(index=False).encode()), name


def done(project, response):
    """Wait for the jobs that a form started."""
    assert response.status_code == 303, text_of(response.text)
    assert project.jobs.wait(120)
    assert (project.jobs.last and project.jobs.last.failure) in (None, "")


def send_first(client, table, form):
    address = client.post("/start/upload", data={"file": as_file(table)}).location
    return client.post(address, data=form)


def begin(client, project, table, form=WIDE, rules=CONCEPTS):
    done(project, send_first(client, table, form))
    if rules:
        change_codebook(client, project, rules)


def change_codebook(client, project, text):
    assert edit(client, project, "text", text=text)
    done(project, client.get("/"))


def add(client, project, table, name, **form):
    form |= {"file": as_file(table), "name": name}
    done(project, client.post("/results/waves", data=form))
    return project.waves.entries[-1].key


def code_sample(client, project, truth, n=40):
    """Draw respondents of the latest wave, and give their answers the true codes."""
    client.post("/coding/draw", data={"n": n})
    ids = [project.documents.ids[row] for row in project.queues.sample()]
    upload(client, truth.loc[ids].astype(int).rename_axis("id").to_csv())
    done(project, client.get("/"))
    return ids


def two_waves(client, project):
    for seed, name in enumerate(["Jan", "Feb"]):
        table, truth = survey(120, seed)
        add(client, project, table, name) if seed else begin(client, project, table)
        code_sample(client, project, truth)
    return [x.key for x in project.waves.entries]


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"(?s)<.*?>", " ", markup)).split())


def lines(client, address, after=""):
    """The first table after some markup: each line's other cells, by its first."""
    response = client.get(address)
    assert response.status_code == 200
    page = response.text[response.text.index(after) :]
    rows = re.findall(r"(?s)<tr.*?</tr>", page[: page.index("</table>")])
    cells = [list(map(text_of, re.findall(r"(?s)<t[hd][ >].*?</t[hd]>", x))) for x in rows]
    return {first: others for first, *others in cells}


def saved(client, address):
    response = client.get(address)
    assert response.status_code == 200
    return pd.read_csv(io.BytesIO(response.data), encoding="utf-8-sig")
