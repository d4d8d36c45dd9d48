"""What does the work: the Celery app, coordinators, legs, models and workspaces."""
