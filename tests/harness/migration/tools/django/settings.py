import os

from psycopg.conninfo import conninfo_to_dict

URL = conninfo_to_dict(os.environ["DATABASE_URL"])
NAMES = {"NAME": "dbname", "USER": "user", "PASSWORD": "password", "HOST": "host", "PORT": "port"}
DATABASES = {
    "default": {"ENGINE": "django.db.backends.postgresql"} | {key: URL[name] for key, name in NAMES.items()}
}
INSTALLED_APPS = ["shop"]
