from django.contrib.auth.views import LogoutView, PasswordChangeView
from django.urls import path

from workspaces import views

change_password = PasswordChangeView.as_view(
    template_name="workspaces/password.html", success_url="/"
)
urlpatterns = [
    path("login/", views.Login.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("password/", change_password, name="password"),
    path("welcome/<str:token>/", views.welcome, name="welcome"),
]
