"""The addresses of topics."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from insights.topics import api, views

router = SimpleRouter(use_regex_path=False)
router.register("topics", api.TopicViewSet, basename="api-topics")

pages = [
    path("topics/", views.topics, name="topics"),
    path("topics/<int:pk>/", views.topic, name="topic"),
    path("topics/<int:pk>/teach/", views.teach, name="teach"),
    path("topics/<int:pk>/check/", views.check, name="check"),
]
calls = [
    *router.urls,
]
