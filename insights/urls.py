from django.urls import path

from insights import views
from insights.alerts import views as alerts
from insights.themes import views as themes
from insights.topics import views as topics
from insights.trends import views as trends

urlpatterns = [
    path("", views.overview, name="overview"),
    path("analysis/", views.progress, name="analysis"),
    path("themes/", themes.themes, name="themes"),
    path("themes/<int:pk>/", themes.theme, name="theme"),
    path("topics/", topics.topics, name="topics"),
    path("topics/<int:pk>/", topics.topic, name="topic"),
    path("topics/<int:pk>/teach/", topics.teach, name="teach"),
    path("trends/", trends.trends, name="trends"),
    path("trends/compare/", trends.compare, name="differences"),
    path("map/", views.map_page, name="map"),
    path("map/points/", views.map_points, name="map-points"),
    path("map/points/<int:pk>/", views.map_text),
    path("suggestions/", views.suggestions, name="suggestions"),
    path("alerts/", alerts.alerts, name="alerts"),
    path("alerts/channels/", alerts.channels, name="channels"),
]
