from django.urls import path

from jobs import views

urlpatterns = [
    path("jobs/", views.work, name="jobs"),
    path("jobs/progress/", views.progress, name="jobs-progress"),
    path("w/<str:slug>/jobs/<str:source>/<int:pk>/retry/", views.retry, name="retry-job"),
]
