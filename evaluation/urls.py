from django.urls import path

from evaluation import views
from evaluation.inspecting import views as inspecting

urlpatterns = [
    path("models/", views.models, name="models"),
    path("models/progress/", views.progress, name="models-progress"),
    path("models/add/", views.add_model, name="add-model"),
    path("models/add/download/", views.download, name="model-download"),
    path("models/<int:pk>/", views.model_step, name="model-step"),
    path("models/<int:pk>/vocabulary/", inspecting.vocabulary_points, name="vocabulary-points"),
    path("comparisons/", views.compare, name="compare"),
    path("comparisons/<int:pk>/", views.comparison, name="comparison"),
    path("comparisons/<int:pk>/progress/", views.comparison_progress, name="comparison-progress"),
    path("sets/<int:pk>/delete/", views.delete_set, name="delete-set"),
    path("feedback/<int:pk>/mark/", views.mark, name="mark"),
    path("inspect/", inspecting.text, name="inspect"),
    path("inspect/vocabulary/", inspecting.vocabulary, name="inspect-vocabulary"),
    path("inspect/words/", inspecting.words, name="inspect-words"),
]
