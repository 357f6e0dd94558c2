from pathlib import Path

import django_stubs_ext
import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured

from embedsite import data_folder
from search.encoders import providers

django_stubs_ext.monkeypatch()
env = environ.Env()
PACKAGE = Path(__file__).resolve().parent

DATA_DIR = data_folder.open_folder(
    env.str("EMBEDSITE_DATA_DIR", "") or platformdirs.user_data_dir("embedsite")
)
MODEL_CACHE = DATA_DIR / "model-cache"
MODEL_COPIES = DATA_DIR / "model-copies"
MODEL_FOLDERS = Path(env.str("EMBEDSITE_MODEL_FOLDERS", "") or DATA_DIR / "models").resolve()
# Left empty, the language of a workspace's first feedback decides.
FIRST_MODEL = env.str("EMBEDSITE_MODEL", "")
try:
    PROVIDERS = providers.from_environment(env.ENVIRON)
except ValueError as error:
    raise ImproperlyConfigured(error) from None

SECRET_KEY = data_folder.secret_key(DATA_DIR)
DEBUG = env.bool("EMBEDSITE_DEBUG", False)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("EMBEDSITE_HOSTS", default=[])]
TIME_ZONE = env.str("EMBEDSITE_TIME_ZONE", "UTC")
USE_I18N = False

INSTALLED_APPS = [
    "embedsite.apps.EmbedsiteConfig",
    "workspaces",
    "jobs",
    "feedback",
    "search",
    "evaluation",
    "embedsite.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "embedsite.urls"
WSGI_APPLICATION = "embedsite.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # Inside the package in a wheel, beside it in a checkout.
        "DIRS": [PACKAGE / "templates", PACKAGE.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

if env.str("DATABASE_URL", ""):
    raise ImproperlyConfigured(
        "This version of Embedsite keeps its data in SQLite only. Unset DATABASE_URL."
    )
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "db.sqlite3",
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A writer waits its turn at BEGIN; one that upgrades from reading would fail at once.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA cache_size=-32000;"
            "PRAGMA secure_delete=ON",
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATA_UPLOAD_MAX_NUMBER_FIELDS = 2_100  # The import preview has one for each column.
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 1024 * 1024

AUTH_USER_MODEL = "workspaces.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ["UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword"]
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"
# Cookies ignore the port, so Django's own names would collide with other apps on localhost.
SESSION_COOKIE_NAME = "embedsite_session"
CSRF_COOKIE_NAME = "embedsite_csrf"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["workspaces.api.KeyAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["workspaces.api.RoleAllows"],
    "DEFAULT_PARSER_CLASSES": ["workspaces.api.BoundedJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "workspaces.api.Pages",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Embedsite API",
    "VERSION": "1",
    "DESCRIPTION": "Store customer feedback and search it by meaning. "
    "`embedsite create_api_key` makes a key; each key belongs to one workspace.",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [
        "workspaces.api.KeyAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "SERVE_PERMISSIONS": ["workspaces.api.KeyOrLogin"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "/static/embedsite/icon.svg",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}

REDIS_URL = env.str("REDIS_URL", "")
CELERY_BROKER_URL = REDIS_URL or "memory://localhost/"
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {"socket_connect_timeout": 1, "max_retries": 0} if REDIS_URL else {"polling_interval": 0.05}
)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
# Tasks that every worker runs as it starts, and then every so many seconds.
SWEEPS = {
    "evaluation.tasks.run_comparisons": 5.0,
    "feedback.tasks.run_imports": 5.0,
    "feedback.tasks.tidy_uploads": 3600.0,
    "search.tasks.scrub": 60.0,
    "search.tasks.embed_active": 5.0,
    "search.tasks.embed_candidates": 5.0,
    "search.tasks.embed_hosted": 5.0,
    "search.tasks.tidy": 600.0,
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
