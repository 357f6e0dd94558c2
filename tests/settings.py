import atexit
import os
import shutil
import tempfile
from pathlib import Path

# Tests must never meet the data or the services of whoever runs them.
for _name in [
    *(name for name in os.environ if name.startswith("EMBEDSITE_")),
    "REDIS_URL",
    "EMAIL_URL",
    "DATABASE_URL",
]:
    os.environ.pop(_name, None)
if _url := os.environ.get("TEST_DATABASE_URL"):
    os.environ["DATABASE_URL"] = _url
os.environ["EMBEDSITE_DATA_DIR"] = tempfile.mkdtemp(prefix="embedsite-tests-")
atexit.register(shutil.rmtree, os.environ["EMBEDSITE_DATA_DIR"])

from embedsite.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
REST_FRAMEWORK |= {"TEST_REQUEST_DEFAULT_FORMAT": "json"}  # noqa: F405
# Two runs can share the work of preparing each model.
MODEL_CACHE = Path(os.environ.get("TEST_MODEL_CACHE", MODEL_CACHE))  # noqa: F405
if _url:
    DATABASES["default"]["TEST"] = {"NAME": f"test_embedsite_{os.getpid()}"}  # noqa: F405
