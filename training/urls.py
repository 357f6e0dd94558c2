from django.urls import path

from training import views

urlpatterns = [
    path("training/", views.start, name="training"),
    path("training/<int:pk>/", views.run, name="training-run"),
    path("training/<int:pk>/progress/", views.run, {"template": "state"}, "training-progress"),
    path("training/<int:pk>/download/", views.download, name="training-download"),
]
