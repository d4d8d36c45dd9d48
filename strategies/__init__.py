"""How members deliberate. Nothing here knows of Redis, Celery, git or model SDKs."""
