"""Django's PostgreSQL backend, with our planner settings."""

from django.db.backends.postgresql import base

# Compiling a query takes longer than running any of ours, and our indexes are read from memory.
PLANNER_SETTINGS = {"jit": "off", "random_page_cost": "1.1"}


class DatabaseWrapper(base.DatabaseWrapper):
    def init_connection_state(self) -> None:
        """Apply, in one round trip, the planner settings that the URL's `options` leave unset."""
        super().init_connection_state()
        # They cannot be sent in `options` too, because PgBouncer refuses that parameter.
        options = str(self.settings_dict["OPTIONS"].get("options", ""))
        statements = [
            f"SET {name} = {value}"
            for name, value in PLANNER_SETTINGS.items()
            if f"{name}=" not in options
        ]
        self.connection.execute("; ".join(statements))
