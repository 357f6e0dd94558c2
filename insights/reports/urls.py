"""The addresses of the report."""

from django.urls import URLPattern, path

from insights.reports import views

pages = [path("", views.overview, name="overview")]
calls: list[URLPattern] = []
