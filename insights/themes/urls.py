"""The addresses of themes."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from insights.themes import api, views

router = SimpleRouter(use_regex_path=False)
router.register("themes", api.ThemeViewSet, basename="api-themes")
router.register("theme-runs", api.ThemeRunViewSet, basename="api-theme-runs")

pages = [
    path("themes/", views.themes, name="themes"),
    path("themes/<int:pk>/", views.theme, name="theme"),
    path("themes/statements/<int:pk>/move/", views.move, name="move-statement"),
]
calls = [
    *router.urls,
]
