from django.urls import path

from media import views

urlpatterns = [
    path("pictures/", views.pictures, name="pictures"),
    path("models/pictures/", views.models, name="picture-models"),
]
