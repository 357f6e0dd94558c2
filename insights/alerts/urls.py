"""The addresses of alerts and channels."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from insights.alerts import api, views

router = SimpleRouter(use_regex_path=False)
router.register("alerts", api.AlertViewSet, basename="api-alerts")
router.register("channels", api.ChannelViewSet, basename="api-channels")
router.register("report-schedules", api.ReportScheduleViewSet, basename="api-report-schedules")

pages = [
    path("alerts/", views.alerts, name="alerts"),
    path("alerts/channels/", views.channels, name="channels"),
]
calls = [
    *router.urls,
]
