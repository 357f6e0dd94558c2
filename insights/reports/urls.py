"""The addresses of the report."""

from django.urls import path

from insights.reports import api, views

pages = [path("", views.overview, name="overview")]
calls = [path("report/", api.ReportView.as_view())]
