"""Steps that the tests of the JSON API share."""


def new_sample(client, *photos, **settings):
    path = f"/api/samples/{client.post('/api/samples', json=settings).json['id']}"
    for number, photo in enumerate(photos, 1):
        assert add(client, path, photo.png, f"{number}.png").status_code == 201
    return path


def add(client, path, content, name):
    return client.post(f"{path}/fields", data=content, query_string={"name": name})


def cell_labelled(client, path, label):
    return next(c for c in client.get(f"{path}/fields/1").json["cells"] if c["label"] == label)
