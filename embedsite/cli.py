"""The `embedsite` command."""

import os
import sys


def main() -> None:
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line
    from django.db import OperationalError

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "embedsite.settings")
    try:
        # Django hides a bad setting behind "Unknown command" unless it is met here first.
        __import__(os.environ["DJANGO_SETTINGS_MODULE"])
        execute_from_command_line(sys.argv)
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except OperationalError as error:  # From Django's own commands, such as `migrate`.
        if "--traceback" in sys.argv:
            raise
        sys.exit(f"The database failed: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
