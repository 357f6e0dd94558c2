from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps


class EmbedsiteConfig(AppConfig):
    name = "embedsite"

    def ready(self) -> None:
        from embedsite import allocator
        from embedsite.celery import app

        allocator.tune()
        # Without this, tasks sent from another thread would go to Celery's fallback broker.
        app.set_default()
        from embedsite import task_tables
        from jobs.pool import ConnectionWatch

        app.steps["consumer"].add(ConnectionWatch)
        app.conf.task_routes = task_tables.routes()
        app.conf.beat_schedule = task_tables.beat_schedule()


class AdminConfig(admin_apps.AdminConfig):
    default_site = "workspaces.admin_site.WorkspaceAdminSite"
