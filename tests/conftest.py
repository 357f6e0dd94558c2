import os
import shutil

import hypothesis
import numpy as np
import pytest
from django.conf import settings
from django.core.cache import cache
from rest_framework.test import APIClient

from core.database import choose
from feedback import sample
from insights.themes import assignment
from insights.topics import learner
from search.encoders import catalogue, loader, stock
from search.encoders.hosted import HostedEncoder
from search.index import followers
from search.query import spelling
from search.registry import encoder_cache
from search.statements import examples
from tests import services
from tests.helpers import FIVE, add, embed, load, make_workspace, spec_of
from tests.provider import Service
from tests.site import Site
from workspaces.models import ApiKey, Membership, User

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[
        hypothesis.HealthCheck.function_scoped_fixture,
        hypothesis.HealthCheck.too_slow,
    ],
)
hypothesis.settings.load_profile("seeded")


SLOW_FIXTURES = {"encoder", "migrated", "postgres", "redis"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Marks the slow tests. A run on PostgreSQL leaves out what would only repeat SQLite's."""
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker("slow")

    def runs_on_sqlite(item):
        return not item.get_closest_marker("postgres")

    def runs_on_postgres(item):
        uses_database = {"db", "site"} & set(item.fixturenames) or any(
            map(item.get_closest_marker, ["django_db", "postgres"])
        )
        return uses_database and not item.get_closest_marker("sqlite")

    belongs = choose(sqlite=runs_on_sqlite, postgres=runs_on_postgres)
    config.hook.pytest_deselected(items=[item for item in items if not belongs(item)])
    items[:] = filter(belongs, items)


@pytest.fixture(autouse=True)
def _forget_process_state():
    # A rolled-back test's ids are used again by the next.
    for remembered in [followers._followers, cache]:
        remembered.clear()
    assignment._recent.clear()
    spelling._vocabulary.cache_clear()
    learner._raw_query.cache_clear()
    learner._read_sample.cache_clear()
    followers.delete_files()
    encoder_cache._failures.clear()
    for spec, encoder in list(encoder_cache._encoders.items()):
        if isinstance(encoder, HostedEncoder):
            del encoder_cache._encoders[spec]


@pytest.fixture(autouse=True)
def _keep_models_out_of_the_quick_lane(request, monkeypatch):
    def refuse(*_):
        pytest.fail("A test that loads a model needs the `encoder` fixture or the `slow` mark.")

    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(encoder_cache, "encoder", refuse)
        monkeypatch.setattr(stock, "load", refuse)


@pytest.fixture(scope="session", autouse=True)
def _teach_tone_briefly_to_other_models():
    """The suite makes dozens of models, and all the examples take each a minute."""
    fit = examples._fit

    def briefly(encoder, said, asked):
        if not encoder or (encoder.spec.name, encoder.spec.query_prefix) == (
            catalogue.STANDARD,
            "",
        ):
            return fit(encoder, said, asked)
        few = fit(
            encoder, *(examples.Examples(e.texts[::11], e.tones[::11]) for e in (said, asked))
        )
        vectors = np.zeros((len(said.texts), encoder.spec.dimension), np.float16)
        vectors[::11] = few["vectors"]
        return few | {"vectors": vectors}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(examples, "_fit", briefly)
        yield


@pytest.fixture(scope="session")
def encoder():
    """The default model, the same object that the product uses in this process."""
    spec = spec_of(catalogue.STANDARD)
    return encoder_cache._encoders.setdefault(spec, load(spec))


@pytest.fixture(scope="session")
def stock_model(encoder):
    return loader.stock_model(encoder.spec, settings.MODEL_COPIES)


@pytest.fixture
def workspace(db, encoder):
    return make_workspace("shop")


@pytest.fixture
def five(workspace, encoder):
    return add(workspace, *FIVE)


@pytest.fixture
def api_as(workspace):
    def make(role="editor", of=workspace):
        secret = ApiKey(workspace=of, role=role).issue()
        return APIClient(headers={"Authorization": f"Bearer {secret}"})

    return make


@pytest.fixture
def api(api_as):
    return api_as()


@pytest.fixture
def admin_api(api_as):
    return api_as("admin")


@pytest.fixture
def reviews(workspace, encoder):
    """The sample reviews, which have categories, in the usual workspace."""
    sample.fill_once(workspace.name)
    embed()
    return workspace


@pytest.fixture
def provide(settings, encoder):
    """Starts a service, and sets it up as the operator would."""
    services = []

    def start(kind="openai"):
        services.append(Service(kind, encoder.tokenizer))
        settings.PROVIDERS = {each.kind: each.provider for each in services}
        return services[-1]

    yield start
    for service in services:
        service.close()
        assert not service.broken_rules


@pytest.fixture
def log_in(client, workspace):
    def log_in_as(role, of=workspace):
        user = User.objects.create_user(f"{role}-of-{of.slug}")
        Membership.objects.create(user=user, workspace=of, role=role)
        client.force_login(user)
        return client

    return log_in_as


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """An empty site to copy, since migrating takes seconds."""
    with services.database(os.environ.get("DATABASE_URL")) as url:
        empty = Site(tmp_path_factory.mktemp("migrated") / "data", url)
        empty.run("migrate")
        yield empty


@pytest.fixture
def site(tmp_path, encoder, migrated):
    """On the database that the suite is running on."""
    with (
        services.database(os.environ.get("DATABASE_URL"), migrated.env["DATABASE_URL"]) as url,
        Site(tmp_path / "data", url) as made,
    ):
        if not url:
            shutil.copy(migrated.folder / "db.sqlite3", made.folder)
        yield made


@pytest.fixture
def postgres():
    with services.Postgres() as server:
        yield server


@pytest.fixture
def redis(tmp_path):
    with services.Redis(tmp_path) as server:
        yield server
