from django.urls import path

from evaluation import views
from evaluation.inspector import views as inspector

urlpatterns = [
    path("models/<int:pk>/vocabulary/", inspector.vocabulary_points, name="vocabulary-points"),
    path("comparisons/", views.compare, name="compare"),
    path("comparisons/<int:pk>/", views.comparison, name="comparison"),
    path("comparisons/<int:pk>/progress/", views.comparison_progress, name="comparison-progress"),
    path("sets/<int:pk>/delete/", views.delete_set, name="delete-set"),
    path("feedback/<int:pk>/mark/", views.mark, name="mark"),
    path("inspect/", inspector.text, name="inspect"),
    path("inspect/vocabulary/", inspector.vocabulary, name="inspect-vocabulary"),
    path("inspect/words/", inspector.words, name="inspect-words"),
]
