from django.urls import path

from modeladmin import views

urlpatterns = [
    path("models/", views.models, name="models"),
    path("models/progress/", views.progress, name="models-progress"),
    path("models/add/", views.add_model, name="add-model"),
    path("models/add/download/", views.download, name="model-download"),
    path("models/<int:pk>/", views.model_step, name="model-step"),
]
