from functools import partial

from celery import shared_task

from jobs.locks import repeat_here, unless_busy
from search.embed import backlog, runner
from search.embed.backlog import Lane
from search.index import followers, scrubber, spaces
from search.models import Deployment, ModelVersion
from search.registry import encoder_cache, lifecycle, model_versions
from search.statements import corrections


@shared_task
def embed_active() -> None:
    _work(Lane.ACTIVE)


@shared_task
def embed_candidates() -> None:
    _work(Lane.CANDIDATES)


@shared_task
def embed_hosted() -> None:
    _work(Lane.HOSTED)


@shared_task
def learn_tones() -> None:
    repeat_here("learning-tones", partial(unless_busy, "learning-tones", corrections.learn_all))


@shared_task
def tidy() -> None:
    followers.tidy()
    unless_busy("removing", lifecycle.delete_unused_vectors)


@shared_task
def maintain_indexes() -> None:
    for deployment in Deployment.objects.filter(state=Deployment.State.ACTIVE):
        unless_busy(f"maintaining-{deployment.pk}", spaces.Space(deployment).maintain)


@shared_task
def unload_models() -> None:
    unused = ModelVersion.objects.exclude(deployments__state__in=backlog.KEPT_CURRENT)
    for_tone = Deployment.objects.exclude(tone_version=None).values("tone_version")
    encoder_cache.forget(
        unused.exclude(name=model_versions.default_name()).exclude(pk__in=for_tone)
    )


@shared_task
def scrub() -> None:
    scrubber.run_if_needed()


def _work(lane: Lane) -> None:
    repeat_here(lane.value, partial(runner.one_round, lane))
