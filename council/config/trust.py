"""What a file inside a repository may not decide."""

from dataclasses import replace
from pathlib import Path

from council.config.layers import Layer
from council.config.schema import Settings
from council.records.retention import permits
from council.repo.git import Git, GitError
from council.routing.policy import Policy


def is_tracked(file: Path) -> bool:
    """If git cannot say, the file may have come with the repository, and so counts as tracked."""
    try:
        return bool(Git(file.parent, user_config=True).run("ls-files", "--", f":(icase,literal){file.name}"))
    except GitError:
        return True


def under_ceiling(repository: Layer, user: Settings) -> Layer:
    """A team's ceiling gives way to a stricter one of the user's, and is no fault."""
    if permits(user.max_retention, repository.settings.max_retention):
        return repository
    given = repository.settings.model_fields_set - {"max_retention"}
    return replace(repository, settings=Settings.model_construct(given, **dict(repository.settings)))


def claimed_privacy(repository: Settings, user: Settings) -> dict[str, str]:
    """By field, where the repository calls a model more private than the user does."""
    known = Policy(user.max_retention, user.models).retention
    for model, facts in repository.models.items():
        if facts.retention and not permits(facts.retention, known(model)):
            return {"models": f"calls {model} {facts.retention} where your own settings say {known(model)}"}
    return {}
