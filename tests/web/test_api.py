import csv
import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from api_calls import add, cell_labelled, new_sample
from saved_variants import lossless_variants, turned, unusable_files

import otsuseg
from otsuseg.datasets.drawn import draw_cell
from otsuseg.images import decode_image, encode_jpeg, encode_png, find_images

CELL = draw_cell(1, infected=True).image


def test_a_cell_gets_what_explain_gives_and_is_not_kept(client, rule_run, tmp_path):
    (tmp_path / "cell.png").write_bytes(encode_png(CELL))
    expected = otsuseg.explain(tmp_path / "cell.png", model=rule_run).explanation.summary()
    raw = client.post("/api/cells", data=encode_png(CELL)).json
    form = client.post("/api/cells", data={"image": (io.BytesIO(encode_png(CELL)), "a.png")}).json
    assert {key: raw[key] for key in expected} == json.loads(json.dumps(expected))
    assert form == raw | {"name": "a.png"}
    assert len(set(raw["pictures"].values())) == 3
    assert not (tmp_path / "results/uploads").exists()


def test_a_sample_gives_the_files_that_count_writes(client, fields, rule_run, tmp_path):
    (tmp_path / "P1").mkdir()
    for number, field in enumerate(fields[:3], 1):
        (tmp_path / "P1" / f"{number}.png").write_bytes(field.png)
    out, crops = tmp_path / "out", tmp_path / "crops"
    otsuseg.count(tmp_path / "P1", model=rule_run, out=out, crops=crops, red_cells_per_ul=4.5)
    path = new_sample(client, *fields[:3], name="P1", red_cells_per_ul=4.5)
    assert client.get(path).json["summary"]["infected_cells"] == 6
    assert client.get(f"{path}/summary.json").json == json.loads((out / "summary.json").read_text())
    for name in ("cells.csv", "report.html"):
        assert client.get(f"{path}/{name}").data == (out / name).read_bytes()
    assert client.get(f"{path}/fields/2/marked.jpg").data == (out / "marked/2.jpg").read_bytes()
    archive = zipfile.ZipFile(io.BytesIO(client.get(f"{path}/training.zip").data))
    expected = {p.relative_to(crops).as_posix(): p.read_bytes() for p in crops.rglob("[!.]*.*")}
    assert {name: archive.read(name) for name in archive.namelist()} == expected


def test_corrections_change_the_count_and_every_download(client, fields):
    path = new_sample(client, fields[0], name="P1")
    red = client.get(path).json["summary"]["red_cells"]

    def counts(response):
        summary = response.json["sample"]["summary"]
        return summary["red_cells"] - red, summary["infected_cells"], summary["gametocytes"]

    cells = f"{path}/fields/1/cells"
    wrong, missed = (cell_labelled(client, path, x)["number"] for x in ("infected", "uninfected"))
    assert counts(client.put(f"{cells}/{wrong}", json={"label": "uninfected"})) == (0, 1, 0)
    assert counts(client.put(f"{cells}/{missed}", json={"label": "gametocyte"})) == (0, 1, 1)
    assert counts(client.post(cells, json={"x": 1, "y": 1})) == (1, 2, 1)
    assert counts(client.post(cells, json={"x": 2, "y": 2})) == (1, 2, 1)
    assert not client.get(path).json["summary"]["reviewed"]
    sample = client.post(f"{path}/confirm").json
    assert sample["summary"]["reviewed"]
    assert {c["number"]: c["group"] for c in sample["gallery"]}[wrong] == "flagged"

    rows = {r["cell"]: r for r in csv.DictReader(io.StringIO(client.get(f"{path}/cells.csv").text))}
    assert (rows[str(wrong)]["label"], rows[str(wrong)]["reviewed"]) == ("uninfected", "yes")
    assert "Gametocytes (1)" in client.get(f"{path}/report.html").text
    names = zipfile.ZipFile(io.BytesIO(client.get(f"{path}/training.zip").data)).namelist()
    assert {f"Uninfected/P1__1_{wrong}.png", f"Parasitized/P1__1_{missed}.png"} <= set(names)

    assert not add(client, path, fields[1].png, "2.png").json["sample"]["summary"]["reviewed"]


def test_a_cell_of_a_field_is_explained_as_it_was_counted(client, fields):
    path = new_sample(client, fields[0])
    cell = cell_labelled(client, path, "infected")
    why = client.get(f"{path}/fields/1/cells/{cell['number']}/explanation").json
    assert why["probability"] == pytest.approx(cell["probability"], abs=1e-5)
    assert why["threshold"] == 0.6


def test_a_photo_given_twice_counts_once_and_one_name_twice_keeps_both(client, fields):
    path = new_sample(client, fields[0])
    for again in (fields[0].png, encode_jpeg(fields[0].image)):
        assert "same photo as 1.png" in add(client, path, again, "b.jpg").json["field"]["refusal"]
    answer = add(client, path, fields[1].png, "C:\\photos\\1.png").json
    assert [f["image"] for f in answer["sample"]["summary"]["fields"]] == ["1.png", "1 (2).png"]


def test_every_way_of_saving_gives_the_same_result(client, fields):
    expected = client.post("/api/cells", data=encode_png(CELL)).json
    for name, content in lossless_variants(CELL).items():
        found = client.post("/api/cells", data=content, query_string={"name": name}).json
        assert found == expected | {"name": name}
    other = client.application.test_client()
    upright, sideways = new_sample(client, fields[0]), new_sample(other)
    add(other, sideways, turned(fields[0].image, 8), "1.png")
    for part in ("fields/1", "fields/1/picture.jpg"):
        assert other.get(f"{sideways}/{part}").data == client.get(f"{upright}/{part}").data


def test_wrong_input_gets_its_cause_and_no_count(client, fields, tmp_path):
    path = new_sample(client)
    for content, cause in [*unusable_files(CELL).values(), (fields[0].png, "Samples page")]:
        response = client.post("/api/cells", data=content)
        assert (response.status_code, cause in response.json["error"]) == (422, True), cause
    wrong = [*unusable_files(fields[0].image).values(), (encode_png(CELL), "Single cells page")]
    for content, cause in wrong:
        assert cause in add(client, path, content, "x.png").json["field"]["refusal"]
    assert client.get(path).json["summary"]["finding"] == "no_usable_field"
    assert client.get(f"{path}/fields/1/picture.jpg").status_code == 404
    assert "Photos left out (8)" in client.get(f"{path}/report.html").text
    assert not list(tmp_path.glob("results/uploads/[!.]*"))


def test_no_file_of_the_format_suites_gives_a_server_error(client, real_data):
    path = new_sample(client)
    for file in find_images(real_data / "formats"):
        assert client.post("/api/cells", data=file.read_bytes()).status_code in (200, 422), file
        field = add(client, path, file.read_bytes(), file.name).json["field"]
        assert field["refusal"] or file.parent.name != "pngsuite", file
        assert client.delete(f"{path}/fields/{field['id']}").status_code == 200


def test_names_stay_text_and_never_become_paths(client, fields):
    path = new_sample(client, name='=cmd() <img src=x> "é細"/../\r\nX: 1')
    add(client, path, fields[0].png, "../../=cmd()<img src=x>.png")
    report = client.get(f"{path}/report.html")
    assert "<img src=x>" not in report.text
    assert "X" not in report.headers
    row = list(csv.reader(io.StringIO(client.get(f"{path}/cells.csv").text)))[1]
    assert row[0].startswith("'=") and row[1] == "'=cmd()<img src=x>.png"
    names = zipfile.ZipFile(io.BytesIO(client.get(f"{path}/training.zip").data)).namelist()
    assert {name.rpartition("/")[0] for name in names} == {"", "Parasitized", "Uninfected"}


def test_a_malformed_request_is_refused_and_changes_nothing(client, fields):
    path = new_sample(client, fields[0])
    before, cells = client.get(path).json, f"{path}/fields/1/cells"
    for method, url, body, status in [
        ("PATCH", path, '{"name": ""}', 400),
        ("PATCH", path, '{"name": "new", "red_cells_per_ul": 5000}', 400),
        ("PATCH", path, '{"folder": "elsewhere"}', 400),
        ("PATCH", path, "[" * 4000, 400),
        ("PATCH", path, " " * 5000, 413),
        ("PUT", f"{cells}/1", '{"label": ["purple"]}', 400),
        ("PUT", f"{cells}/1", '{"label": "uninfected", "stage": "ring"}', 400),
        ("PUT", f"{cells}/1", "{}", 400),
        ("PATCH", path, '{"diameter": "7,5"}', 400),
        ("POST", f"{path}/expected", '{"files": ["a"]}', 400),
        ("POST", f"{path}/undo", "", 409),
        ("PUT", f"{path}/fields/1", "", 409),
        ("PUT", f"{cells}/999", '{"label": "infected"}', 404),
        ("POST", cells, '{"x": NaN, "y": 1}', 400),
        ("POST", cells, '{"x": 1e9, "y": 1}', 400),
        ("POST", cells, "{}", 400),
        ("POST", f"{path}/fields?diameter=big", "", 400),
        ("POST", "/api/cells?method=magic", encode_png(CELL), 400),
        ("GET", f"{cells}/0/picture.jpg", "", 404),
    ]:
        response = client.open(url, method=method, data=body)
        assert (response.status_code, bool(response.json["error"])) == (status, True), (url, body)
    assert client.get(path).json == before


def test_one_visitor_never_reaches_anothers_sample(make_app, fields):
    app = make_app()
    owner, other = app.test_client(), app.test_client()
    path = new_sample(owner, fields[0])
    values = {"sample_id": path.rpartition("/")[2], "photo_id": 1, "number": 1}
    rules = [rule for rule in app.url_map.iter_rules() if "sample_id" in rule.arguments]
    assert len(rules) > 10
    for rule in rules:
        url = rule.build({key: values[key] for key in rule.arguments})[1]
        body = {"x": 1, "y": 1} if url.endswith("cells") else {}
        for method in rule.methods - {"OPTIONS"}:
            assert other.open(url, method=method, json=body).status_code == 404, (method, url)
    assert other.get("/api/samples").json == {"samples": []}
    assert len(owner.get(path).json["fields"]) == 1


def test_uploads_side_by_side_are_not_mixed_up(make_app, fields):
    app = make_app()

    def visit(field):
        client = app.test_client()
        shown = decode_image(client.get(f"{new_sample(client, field)}/fields/1/picture.jpg").data)
        return np.abs(shown.astype(int) - field.image).mean()

    with ThreadPoolExecutor(6) as threads:
        assert max(threads.map(visit, fields[:3] * 2)) < 3


@pytest.mark.parametrize(
    ("limits", "status", "cause"),
    [
        ({"photos_per_sample": 0}, 429, "at most 0 photos"),
        ({"bytes_per_visitor": 1000}, 429, "your limit"),
        ({"bytes": 1000}, 429, "server's limit"),
        ({"upload_bytes": 1000}, 413, "over the limit"),
    ],
)
def test_an_upload_past_a_limit_is_refused_unread(make_app, limits, status, cause):
    client = make_app(**limits).test_client()
    response = add(client, new_sample(client), bytes(2000), "a.png")
    assert (response.status_code, cause in response.json["error"]) == (status, True)


@pytest.mark.parametrize("limit", ["samples_per_visitor", "samples"])
def test_the_number_of_samples_is_limited(make_app, limit):
    client = make_app(**{limit: 2}).test_client()
    assert [client.post("/api/samples").status_code for _ in range(3)] == [201, 201, 429]


def test_a_full_line_answers_at_once_and_single_cells_go_on(make_app, fields, monkeypatch):
    monkeypatch.setattr("otsuseg.web.service.FIELD_THREADS", 1)
    app = make_app(waiting=0)
    client = app.test_client()
    path = new_sample(client)
    busy, cell = app.service.fields.run(
        lambda: (
            add(client, path, fields[0].png, "a.png"),
            client.post("/api/cells", data=encode_png(CELL)),
        )
    )
    assert (busy.status_code, busy.headers["Retry-After"], cell.status_code) == (503, "2", 200)
    assert add(client, path, fields[0].png, "a.png").status_code == 201
