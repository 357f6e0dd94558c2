from django.urls import path

from search.web import bulk_changes, notices, views

urlpatterns = [
    path("search/", views.search, name="search"),
    path("feedback/<int:pk>/", views.record, name="record"),
    path("feedback/<int:pk>/similar/", views.search, name="similar"),
    path("feedback/<int:pk>/tone/", views.correct_tone, name="correct-tone"),
    path("export/", views.export, name="export"),
    path("bulk/", bulk_changes.bulk, name="bulk"),
    path("progress/", views.progress, name="progress"),
    path("notices/", notices.dismiss, name="dismiss-notice"),
    path("failures/", views.failures, name="failures"),
]
