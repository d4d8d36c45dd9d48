"""What a file inside a repository may not decide."""

from pathlib import Path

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


def loosened_privacy(repository: Settings, user: Settings) -> dict[str, str]:
    """By field, how the repository would let code reach a model that the user's own settings bar."""
    reasons = {}
    if "max_retention" in repository.model_fields_set and not permits(
        user.max_retention, repository.max_retention
    ):
        reasons["max_retention"] = f"would loosen your ceiling of {user.max_retention}"
    known = Policy(user.max_retention, user.models)
    for model, facts in repository.models.items():
        if facts.retention and not permits(facts.retention, known.retention(model)):
            reasons["models"] = (
                f"calls {model} {facts.retention}, where your own settings say {known.retention(model)}"
            )
    return reasons
