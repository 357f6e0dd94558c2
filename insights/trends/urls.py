"""The addresses of trends."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from insights.trends import api, views

router = SimpleRouter(use_regex_path=False)
router.register("events", api.EventViewSet, basename="api-events")
router.register("issues", api.IssueViewSet, basename="api-issues")
router.register("trend-runs", api.TrendRunViewSet, basename="api-trend-runs")

pages = [
    path("trends/", views.trends, name="trends"),
    path("trends/compare/", views.compare, name="differences"),
    path("trends/events/", views.event_list, name="events"),
]
calls = [
    *router.urls,
    path("trends/", api.TrendView.as_view()),
    path("trends/compare/", api.ComparisonView.as_view()),
]
