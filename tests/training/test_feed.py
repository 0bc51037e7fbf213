import numpy as np
import pytest

from otsuseg.datasets.splits import Split
from otsuseg.datasets.store import write_store
from otsuseg.extras import start_keras
from otsuseg.runs.catalogue import load_recipe
from otsuseg.runs.settings import with_settings
from otsuseg.training.data import TrainingSet
from otsuseg.training.job import Job

ROWS = np.arange(12)


@pytest.fixture
def data(tmp_path):
    start_keras()
    images = np.random.default_rng(0).integers(0, 256, (12, 32, 32, 3), np.uint8)
    return TrainingSet(write_store(tmp_path / "images", images), ROWS // 9, ("a", "b"), "drawn")


def job(**settings):
    recipe = with_settings(load_recipe("hybrid"), {"size": 32, "batch_size": 32, **settings})
    return Job(recipe, Split(ROWS, ROWS, ROWS))


@pytest.mark.parametrize(
    ("balance", "totals"), [("weights", [6, 6]), ("augmentation", [9, 9]), ("none", [9, 3])]
)
def test_classes_are_balanced(data, balance, totals):
    from otsuseg.training.feed import Feed

    ((_, targets, weights),) = Feed(None, job(balance=balance), data).epoch(1)
    assert weights @ targets == pytest.approx(totals)


@pytest.mark.parametrize(("least_batches", "passes"), [(0, 1), (3, 1), (9, 3), (1000, 10)])
def test_a_small_set_is_repeated_within_an_epoch(data, least_batches, passes):
    from otsuseg.training.feed import Feed

    feed = Feed(None, job(batch_size=4, least_batches=least_batches), data)
    seen = np.concatenate([targets for _, targets, _ in feed.epoch(1)]).sum(axis=0)
    assert (feed.steps, seen.tolist()) == (3 * passes, [9 * passes, 3 * passes])


@pytest.mark.parametrize(("one_of_many", "computed"), [(False, 12 + 2 * 6), (True, 3 * 12)])
def test_both_branches_see_the_same_few_views(data, monkeypatch, one_of_many, computed):
    import keras

    from otsuseg import networks
    from otsuseg.training.feed import CachedFeed

    def corner_pixels(*_, **__):
        layers = [keras.layers.Cropping2D(((8, 20), (8, 20))), keras.layers.Flatten()]
        return keras.Sequential([keras.Input((32, 32, 3)), *layers], name="backbone")

    monkeypatch.setattr(networks, "build_backbone", corner_pixels)
    cached = Job(job(cached_views=3).recipe, Split(ROWS[1::2], ROWS, ROWS), one_of_many=one_of_many)
    model = networks.build_network(cached.recipe, 2)
    feed, seen = CachedFeed(model, cached, data), set()
    for epoch in range(6):
        (((images, features), _, _),) = feed.epoch(epoch)
        assert np.array_equal(features, images[:, 8:12, 8:12].reshape(6, -1))
        seen.update(image.tobytes() for image in images)
    assert len(seen) == 3 * 6
    CachedFeed(model, Job(cached.recipe, cached.split), data)  # The last fit reuses the folds'.
    assert sum(file.stat().st_size for file in data.folder.glob("*.features")) == computed * 48 * 4
    whole = model.predict_on_batch(data.images.read(ROWS).astype(np.float32))
    assert feed.predict(ROWS) == pytest.approx(whole, abs=1e-5)


def test_the_training_step_is_traced_once(data):
    from otsuseg.networks import build_network
    from otsuseg.training.epochs import run_epochs
    from otsuseg.training.feed import Feed

    uneven = job(model="cnn12", batch_size=5, epochs=2)
    model, traces = build_network(uneven.recipe, 2), []
    step = model.train_step
    model.train_step = lambda batch: traces.append(batch) or step(batch)
    feed = Feed(model, uneven, data)
    run_epochs(feed, uneven, data, verbose=False)
    assert (len(traces), int(model.optimizer.iterations)) == (1, 2 * feed.steps)
