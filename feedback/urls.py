from django.urls import path

from feedback import views
from feedback.attachments import views as attachments
from feedback.importing import views as imports
from feedback.privacy import views as privacy

urlpatterns = [
    path("add/", views.add, name="add"),
    path("feedback/<int:pk>/edit/", views.edit, name="edit"),
    path("add/attachments/", attachments.add_as_records, name="add-attachments"),
    path("feedback/<int:pk>/attach/", attachments.attach, name="attach"),
    path("attachments/<int:pk>/", attachments.file, name="attachment"),
    path("attachments/<int:pk>/edit/", attachments.change, name="change-attachment"),
    path("imports/<int:pk>/", imports.detail, name="import"),
    path("imports/<int:pk>/preview/", imports.preview, name="import-preview"),
    path("imports/<int:pk>/progress/", imports.progress, name="import-progress"),
    path("imports/<int:pk>/rejected/", imports.rejected, name="import-rejected"),
    path("field-values/", views.field_values, name="field-values"),
    path("privacy/", privacy.privacy, name="privacy"),
    path("privacy/clean/", privacy.clean, name="clean"),
    path("privacy/progress/", privacy.progress, name="cleanup-progress"),
]
