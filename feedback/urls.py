from django.urls import path

from feedback import views
from feedback.importing import views as imports

urlpatterns = [
    path("add/", views.add, name="add"),
    path("feedback/<int:pk>/edit/", views.edit, name="edit"),
    path("imports/<int:pk>/", imports.detail, name="import"),
    path("imports/<int:pk>/preview/", imports.preview, name="import-preview"),
    path("imports/<int:pk>/progress/", imports.progress, name="import-progress"),
    path("imports/<int:pk>/rejected/", imports.rejected, name="import-rejected"),
]
