"""Use the workbench's forms as a browser would, and read its pages."""

import html
import io
import re

from projects import true_codes


def save(client, project, row, codes, queue="documents", author="Ada", **more):
    form = {"codes": codes, "version": project.versions.current.number, "author": author}
    form["seen"] = project.hand.revision_of(row)
    assert client.post(f"/{queue}/{row}", data=form | more).status_code == 303


def edit(client, project, address, **form):
    before = project.versions.current.number
    url = f"/codebook/{address}".rstrip("/")
    assert client.post(url, data=form | {"version": before}).status_code == 303
    return project.versions.current.number > before


def save_code(client, project, name, words, parent="", old=None):
    form = {"name": name, "words": words, "definition": "", "examples": "", "parent": parent}
    return edit(client, project, f"code?name={old}" if old else "code", **form)


def upload(client, text, name="sheet.csv"):
    file = io.BytesIO(text.encode()), name
    assert client.post("/coding/upload", data={"file": file}).status_code == 303


def asked(client, row):
    """The codes that a drawn row's form asks about."""
    return re.findall(r'name="codes" value="(.*?)"', client.get(f"/coding/sample/{row}").text)


def code_sample(client, project, truth=true_codes, n=None):
    for row in project.queues.sample()[:n]:
        names = asked(client, row)
        codes = [x for x in names if x in truth(row)]
        save(client, project, row, codes, "coding/sample", asked=names)


def cards(client, address="/documents?kind=hand"):
    """By row, the words on each chip of the hand-coded documents, or what stands in their place."""
    found = {}
    while address:
        text = client.get(html.unescape(address)).text
        address = next(iter(re.findall(r'rel="next" href="(.*?)"', text)), None)
        for card in text.split('<li class="document"')[1:]:
            chips = re.search(r'(?s)<div class="chips">(.*?)</div>', card)[1].split(
                '<span class="chip '
            )
            words = [re.sub(r"(?s)^.*?>|<.*?>", "", x) for x in chips[len(chips) > 1 :]]
            row = int(re.search(r"/documents/(\d+)", card)[1])
            found[row] = [" ".join(x.split()) for x in words]
            if 'class="copies"' in card:
                found |= cards(client, f"/documents?kind=hand&same={row}")
    return found
