"""The addresses of insights: pages within a workspace, and calls of the API."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from insights import api, views
from insights.alerts import urls as alerts
from insights.reports import urls as reports
from insights.themes import urls as themes
from insights.topics import urls as topics
from insights.trends import urls as trends

router = SimpleRouter(use_regex_path=False)
router.register("suggestions", api.SuggestionViewSet, basename="api-suggestions")
router.register("suggestion-runs", api.SuggestionRunViewSet, basename="api-suggestion-runs")

urlpatterns = [
    *reports.pages,
    *themes.pages,
    *topics.pages,
    *trends.pages,
    *alerts.pages,
    path("analysis/", views.progress, name="analysis"),
    path("map/", views.map_page, name="map"),
    path("map/points/", views.map_points, name="map-points"),
    path("map/points/<int:pk>/", views.map_text),
    path("suggestions/", views.suggestions, name="suggestions"),
]
calls = [
    *reports.calls,
    *themes.calls,
    *topics.calls,
    *trends.calls,
    *alerts.calls,
    *router.urls,
    path("feedback/<int:id>/statements/", api.StatementsView.as_view()),
    path("map/", api.MapView.as_view()),
]
