"""What a file inside a repository may not decide."""

from dataclasses import replace
from pathlib import Path

from council.config.layers import Layer
from council.config.schema import Settings
from council.records.retention import permits
from council.records.roster import stated_retention
from council.repo.git import Git, GitError

_NOT_FOR_REPOSITORIES = {
    "endpoints": "decides where your keys and code are sent",
    "mcp": "runs programs and reaches servers outside the sandbox",
    "harnesses": "runs programs of its choosing and lends them your logins",
    "redis_url": "decides where your jobs and code are sent",
    "keep": "deletes the jobs of every repository",
    "submitted_by": "puts a name to your jobs",
    "setup": "runs with the network open",
    "allow_network": "opens the sandbox's network",
    "allow_local": "lets commands reach services on your machine",
    "env": "lets your environment into the sandbox",
    "copy_files": "lets your ignored files into the sandbox",
}


def is_tracked(file: Path) -> bool:
    """Whether git tracks a file. If git cannot say, it may have come with the repository, so it counts."""
    try:
        return bool(Git(file.parent, user_config=True).run("ls-files", "--", f":(icase,literal){file.name}"))
    except GitError:
        return True


def under_ceiling(repository: Layer, user: Settings) -> Layer:
    """The repository's layer, less a `max_retention` that is looser than the user's. That is no fault."""
    if permits(user.max_retention, repository.settings.max_retention):
        return repository
    given = repository.settings.model_fields_set - {"max_retention"}
    return replace(repository, settings=Settings.model_construct(given, **dict(repository.settings)))


def claimed_privacy(repository: Settings, user: Settings) -> dict[str, str]:
    """By field, where the repository calls a model more private than the user does."""
    for model, facts in repository.models.items():
        known = stated_retention(model, user.models)
        if facts.retention and not permits(facts.retention, known):
            return {"models": f"calls {model} {facts.retention} where your own settings say {known}"}
    return {}


def reaching_out(in_checkout: Settings) -> dict[str, str]:
    """What no file in a checkout may set, tracked or not."""
    return {field: reason for field, reason in _NOT_FOR_REPOSITORIES.items() if getattr(in_checkout, field)}


def overreach(repository: Settings, user: Settings, overrides: list[Layer]) -> dict[str, str]:
    """What the repository's file asks for that only the user may grant, with the reasons."""
    reasons = reaching_out(repository)
    given = repository.model_fields_set
    strength = ["off", "auto", "required"].index
    if "sandbox" in given and strength(repository.sandbox) < max(strength("auto"), strength(user.sandbox)):
        reasons["sandbox"] = "would weaken the sandbox"
    if "history" in given and repository.history and not user.history:
        reasons["history"] = "would show members the history that you turned off"
    if any(facts.price for facts in repository.models.values()):
        reasons["models"] = "holds a price, and so decides what cost you are shown"
    in_force = "budget_tokens" in given and not any(layer.gives("budget_tokens") for layer in overrides)
    if in_force and user.budget_tokens and not 0 < repository.budget_tokens <= user.budget_tokens:
        reasons["budget_tokens"] = f"would raise your budget of {user.budget_tokens:,} tokens"
    in_force = "budget_usd" in given and not any(layer.gives("budget_usd") for layer in overrides)
    if in_force and user.budget_usd and (repository.budget_usd or 0) > user.budget_usd:
        reasons["budget_usd"] = f"would raise your budget of ${user.budget_usd:g}"
    return reasons
