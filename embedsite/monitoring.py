"""Health checks, Prometheus metrics and the request log."""

import logging
import time
from collections.abc import Iterator
from http import HTTPMethod

import prometheus_client as prometheus
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.cache import cache
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from redis import RedisError

from embedsite.guards import View
from jobs.models import UNFINISHED, kinds
from search.embed import backlog
from search.models import Deployment
from search.registry import deployments
from workspaces.models import Workspace

logger = logging.getLogger("embedsite.requests")

LATENCY = prometheus.Histogram(
    "embedsite_request_seconds", "Time to answer a request.", ["method", "route", "status"]
)


def request_metrics_middleware(get_response: View) -> View:
    """Time and log each request by its route, since its URL may hold a customer's words."""

    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.perf_counter()
        response = get_response(request)
        seconds = time.perf_counter() - started
        fields = {
            "method": request.method if request.method in HTTPMethod.__members__ else "other",
            "route": f"/{request.resolver_match.route}" if request.resolver_match else "unknown",
            "status": response.status_code,
        }
        LATENCY.labels(**fields).observe(seconds)
        logger.info("request", extra={"fields": fields | {"ms": round(1000 * seconds, 1)}})
        return response

    return middleware


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    connection.ensure_connection()
    return HttpResponse("ok", content_type="text/plain")


@login_not_required
def readyz(request: HttpRequest) -> HttpResponse:
    """Report on the database and Redis. Only the database is needed, so only it gives 503."""
    Workspace.objects.exists()
    try:
        cache.get("ready")
        redis = "ok" if settings.REDIS_URL else "not used"
    except RedisError:
        redis = "unreachable"
    return JsonResponse({"database": "ok", "redis": redis})


@login_not_required
def metrics(request: HttpRequest) -> HttpResponse:
    token = request.headers.get("Authorization", "").removeprefix("Bearer ")
    if not settings.METRICS_TOKEN or not constant_time_compare(token, settings.METRICS_TOKEN):
        message = "Send EMBEDSITE_METRICS_TOKEN as a bearer token."
        return HttpResponse(message, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
    content = prometheus.generate_latest() + prometheus.generate_latest(BacklogCollector())
    return HttpResponse(content, content_type=prometheus.CONTENT_TYPE_PLAIN_0_0_4)


class BacklogCollector(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        labels = ["workspace", "deployment", "state"]
        pending = GaugeMetricFamily("embedsite_backlog_records", "Not embedded yet.", labels=labels)
        failed = GaugeMetricFamily("embedsite_failed_records", "Not embeddable.", labels=labels)
        current = Deployment.objects.filter(state__in=backlog.KEPT_CURRENT)
        for deployment in current.select_related("workspace"):
            values = [deployment.workspace.slug, str(deployment.pk), deployment.state]
            pending.add_metric(values, backlog.pending(deployment.workspace, deployment))
            failed.add_metric(values, backlog.failures(deployment).count())
        for workspace in deployments.workspaces_without():
            pending.add_metric([workspace.slug, "", ""], backlog.pending(workspace, None))
        jobs = GaugeMetricFamily("embedsite_backlog_jobs", "Queued or running.", labels=["kind"])
        for kind in kinds():
            unfinished = kind._default_manager.filter(state__in=UNFINISHED)
            jobs.add_metric([str(kind._meta.model_name)], unfinished.count())
        yield from [pending, failed, jobs]
