"""Samples that last, and what "reviewed" means."""

import shutil
import time

import pytest
from api_calls import add, cell_labelled, new_sample

import otsuseg
from otsuseg.datasets.drawn import draw_field
from otsuseg.files import read_json, read_table
from otsuseg.images import encode_jpeg, encode_png


def reviewed(client, path):
    return client.get(path).json["summary"]["reviewed"]


def everything(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def study(fields, rule_run, tmp_path):
    """P1 with two photos and P2 with one, counted into the app's folder."""
    for name, field in zip(("P1/a.png", "P1/b.png", "P2/a.png"), fields, strict=False):
        (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "photos" / name).write_bytes(field.png)
    return lambda: otsuseg.count(tmp_path / "photos", out=tmp_path / "results", model=rule_run)


def first_sample(client):
    return f"/api/samples/{client.get('/api/samples').json['samples'][0]['id']}"


def test_only_a_confirmation_of_every_field_is_a_review(client, fields):
    path = new_sample(client, fields[0])
    for cell in client.get(path).json["gallery"]:
        client.put(f"{path}/fields/1/cells/{cell['number']}", json={"label": cell["label"]})
    assert not reviewed(client, path)
    assert client.post(f"{path}/confirm").json["summary"]["reviewed"]
    healthy = draw_field(9, size=(640, 480), diameter=64, cells=24, infected=0)
    add(client, path, encode_png(healthy.image), "healthy.png")
    assert not reviewed(client, path)
    assert "Unreviewed" in client.get(f"{path}/report.html").text
    assert client.post(f"{path}/confirm").json["summary"]["reviewed"]
    assert not client.delete(f"{path}/confirm").json["summary"]["reviewed"]
    assert client.post(f"{path}/undo").json["summary"]["reviewed"]


def test_a_client_that_is_out_of_date_changes_nothing(client, fields):
    path = new_sample(client, fields[0], red_cells_per_ul="1,2")
    seen = {"revision": client.get(path).json["revision"]}
    add(client, path, fields[1].png, "2.png")
    before = client.get(path).json
    assert client.post(f"{path}/confirm", json=seen).status_code == 409
    assert client.patch(path, json=seen | {"red_cells_per_ul": None}).status_code == 409
    assert client.get(path).json == before
    assert before["summary"]["red_cells_per_ul"] == 1.2e6


def test_undo_takes_back_each_step(client, fields):
    path = new_sample(client, fields[0])
    cells, number = f"{path}/fields/1/cells", cell_labelled(client, path, "infected")["number"]
    states = []
    for method, url, body in (
        ("PUT", f"{cells}/{number}", {"label": "schizont"}),
        ("POST", cells, {"x": 1, "y": 1}),
        ("POST", f"{path}/confirm", {}),
        ("PUT", f"{cells}/{number}", {"label": "debris"}),
    ):
        states.append((client.get(f"{path}/fields/1").json, client.get(path).json["summary"]))
        assert client.open(url, method=method, json=body).status_code == 200
    for expected in reversed(states):
        summary = client.post(f"{path}/undo").json["summary"]
        assert (client.get(f"{path}/fields/1").json, summary) == expected
    assert states[1][1]["stages"]["schizont"] == 1


def test_a_repeat_counts_once_across_samples_and_takes_over(client, fields):
    first, second = new_sample(client, fields[0], name="P1"), new_sample(client, fields[0])
    assert "1.png of sample P1" in client.get(second).json["fields"][0]["refusal"]
    add(client, first, encode_jpeg(fields[0].image), "again.jpg")
    client.post(f"{first}/confirm")
    summary = client.delete(f"{first}/fields/1").json["summary"]
    assert (summary["infected_cells"], summary["left_out"], summary["reviewed"]) == (2, [], False)
    assert [s["infected_cells"] for s in client.get("/api/samples").json["samples"]] == [2, 2]
    other = client.application.test_client()
    assert other.get(new_sample(other, fields[0])).json["summary"]["infected_cells"] == 2


def test_a_file_that_never_arrives_is_listed_and_can_be_sent_again(client, fields):
    path = new_sample(client)
    files = [{"name": "a.png", "size": 5}, {"name": "a.png", "size": 10**9}]
    answer = client.post(f"{path}/expected", json={"files": files}).json
    assert answer["sample"]["summary"]["left_out"] == [
        {"image": "a.png", "reason": "it has not arrived"},
        {"image": "a (2).png", "reason": "the upload is over the limit of 64 MB"},
    ]
    summary = client.put(f"{path}/fields/1", data=fields[0].png).json["sample"]["summary"]
    assert ([f["image"] for f in summary["fields"]], len(summary["left_out"])) == (["a.png"], 1)


@pytest.mark.parametrize("diameter", [20, 300])
def test_a_wrong_diameter_is_named_as_the_cause(client, fields, diameter):
    path = new_sample(client, fields[0], diameter=diameter)
    sample = client.get(path).json
    assert f"diameter was set to {diameter} px" in sample["fields"][0]["refusal"]
    assert sample["diameter"] == diameter


def test_the_link_opens_what_count_wrote_and_corrections_reach_its_files(make_app, study, tmp_path):
    study()
    app = make_app()
    owner = app.owner()
    assert app.test_client().get("/api/samples").json == {"samples": []}
    listed = owner.get("/api/samples").json["samples"]
    assert [(s["name"], s["photos"], s["reviewed"]) for s in listed] == [
        ("P1", 2, False),
        ("P2", 1, False),
    ]
    path = first_sample(owner)
    names = {field["id"]: field["name"] for field in owner.get(path).json["fields"]}
    gallery = [(names[c["field"]], str(c["number"])) for c in owner.get(path).json["gallery"]]
    rows = read_table(tmp_path / "results/review.csv", ["sample"])
    assert gallery == [(row["image"], row["cell"]) for row in rows if row["sample"] == "P1"]
    report = (tmp_path / "results/P1/report.html").read_text()
    assert all(f"Cell {number} of {image}" in report for image, number in gallery)

    marked = (tmp_path / "results/P1/marked/a.jpg").read_bytes()
    number = cell_labelled(owner, path, "infected")["number"]
    owner.put(f"{path}/fields/1/cells/{number}", json={"label": "uninfected"})
    owner.delete(f"{path}/fields/2")
    owner.patch(path, json={"name": "Anna", "red_cells_per_ul": 3})
    app.service.keeper.write()
    assert read_json(tmp_path / "results/Anna/summary.json")["infected_cells"] == 1
    assert (tmp_path / "results/Anna/marked/a.jpg").read_bytes() != marked
    assert not (tmp_path / "results/P1").exists()
    again = study().samples[0]
    assert (again.name, again.infected_cells, again.red_cells_per_ul) == ("Anna", 1, 3e6)
    assert owner.post(f"{path}/fields/2/restore").json["summary"]["infected_cells"] == 3
    undone = [owner.post(f"{path}/undo").json["summary"]["infected_cells"] for _ in range(3)]
    assert undone == [1, 3, 4]


def test_a_moved_folder_is_reviewed_without_its_photos(make_app, study, tmp_path):
    study()
    shutil.rmtree(tmp_path / "photos")
    app = make_app()
    owner = app.owner()
    path = first_sample(owner)
    sample = owner.get(path).json
    assert [field["missing"] for field in sample["fields"]] == [True, True]
    assert "a.png is no longer" in owner.get(f"{path}/fields/1/picture.jpg").json["error"]
    for cell in sample["gallery"]:
        url = f"{path}/fields/{cell['field']}/cells/{cell['number']}"
        assert owner.get(f"{url}/picture.jpg").status_code == 200
    owner.put(url, json={"label": "gametocyte"})
    app.service.keeper.write()
    assert read_json(tmp_path / "results/P1/summary.json")["gametocytes"] == 1
    assert len(list(tmp_path.glob("results/*/marked/*.jpg"))) == 3


def test_a_deleted_sample_leaves_no_trace(make_app, fields, tmp_path):
    app = make_app()
    client, folder = app.test_client(), tmp_path / "results"
    new_sample(client, fields[0], name="Stays")
    path = new_sample(client, fields[1], name="Wanjiru")
    picture = client.get(
        f"{path}/fields/1/cells/{cell_labelled(client, path, 'infected')['number']}/picture.jpg"
    )
    app.service.keeper.write()
    traces = (b"Wanjiru", fields[1].png, picture.data[700:760])
    assert all(trace in everything(folder) for trace in traces)
    assert client.delete(path).status_code == 204
    assert not any(trace in everything(folder) for trace in traces)
    assert not list(folder.rglob("*Wanjiru*"))
    assert read_json(folder / "summary.json")["sample"] == "Stays"


def test_only_samples_made_under_keep_hours_expire(make_app, study, fields):
    study()
    new_sample(make_app().owner(), name="lasting")
    app = make_app(keep_seconds=3600)
    owner = app.owner()
    new_sample(owner, fields[3], name="passing")
    for later, last in ((3500, "passing"), (3700, "lasting")):
        app.service.keeper.expire(time.time() + later)
        assert owner.get("/api/samples").json["samples"][-1]["name"] == last
    assert len(owner.get("/api/samples").json["samples"]) == 3
    assert not list(app.service.results.folder.glob("uploads/[!.]*"))


def test_a_table_that_was_edited_meanwhile_is_kept(make_app, study, tmp_path):
    study()
    table = tmp_path / "results/cells.csv"
    table.write_text(edited := table.read_text() + "my note\n")
    app = make_app()
    owner = app.owner()
    owner.post(f"{first_sample(owner)}/confirm")
    app.service.keeper.write()
    assert (tmp_path / "results/edited/cells.csv").read_text() == edited
    assert ",yes,yes," in table.read_text()


def test_only_the_owner_teaches_and_changes_the_model(make_app, fields):
    app = make_app(model=None)
    owner, other = app.owner(), app.test_client()
    assert other.post("/api/teach").status_code == other.put("/api/model").status_code == 403
    assert "review some cells" in owner.post("/api/teach").json["error"]
    path = new_sample(owner, *fields)
    owner.post(f"{path}/confirm")
    lesson = owner.post("/api/teach").json
    assert "too little" in " ".join(lesson["lines"])
    assert owner.put("/api/model", json={"name": "../elsewhere"}).status_code == 400
    owner.put("/api/model", json={"name": lesson["name"]})
    summary = owner.get(path).json["summary"]
    assert (summary["model"], summary["reviewed"]) == (lesson["name"], True)
    assert owner.post("/api/teach").json["name"] != lesson["name"]
    assert owner.put("/api/model", json={"name": None}).json == {"model": "compact"}
