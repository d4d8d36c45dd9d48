"""From a task and options to a job. Everything that can be wrong is found here, before a token is spent."""

import secrets
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from council.config.rosters import Rosters
from council.config.schema import Settings
from council.config.settings import load_settings
from council.errors import CouncilError, unknown
from council.producer.drafts.caps import check_bash_rules, priced
from council.producer.drafts.casting import Cast
from council.producer.drafts.choosing import choose
from council.producer.drafts.follow_up import Earlier
from council.producer.drafts.harnesses import check_harnesses
from council.producer.drafts.servers import check_servers
from council.producer.drafts.tasks import find_list, for_a_list, foreseen_stops, read_list
from council.producer.identity import new_job_id, origin_of
from council.producer.options import JobOptions
from council.producer.producer import Draft, Producer
from council.records.job import JobSpec, Limits
from council.records.models import split_harness
from council.records.project import Project
from council.records.retention import strictest
from council.repo.locate import find_root
from council.routing.chains import chain_of
from council.strategy.definition import Strategy

MAX_TASK_BYTES = 512 * 1024
_NOT_SETTINGS = {"repo", "ref", "flow", "task_file", "start_from", "teams_file", "params", "seed", "dry_run"}
_NEED_A_REPOSITORY = (
    "ref",
    "verify",
    "verify_retries",
    "protect",
    "setup",
    "allow_network",
    "allow_local",
    "env",
    "copy",
)


def draft_job(
    producer: Producer, strategy_name: str, task: str, options: JobOptions, *, project: Project | None = None
) -> Draft:
    """`project` is the repository's snapshot, if the caller has taken it already."""
    for name in options.keys() - JobOptions.__optional_keys__:
        raise CouncilError(unknown("option", name, JobOptions.__optional_keys__))
    _check_task(task)
    choice = choose(strategy_name, producer.cwd, options)
    strategy = choice.strategy
    earlier, given = None, options
    if (candidate := options.get("start_from")) is not None:
        if strategy.code == "never":
            raise CouncilError(f"--from starts from a patch, and the members of {strategy_name} write none.")
        earlier = Earlier.named(producer, candidate)
        task, options = earlier.task(task), earlier.options(options)
        _check_task(task)
    root = _repository(producer.cwd, strategy, options)
    writes_code = root is not None and strategy.code != "never"
    if not writes_code and options.get("verify"):
        raise CouncilError(f"--verify has nothing to check: the members of {strategy_name} change no files.")

    config_root = root or find_root(producer.cwd)
    flags = {
        "members" if name == "models" else name: value
        for name, value in options.items()
        if name not in _NOT_SETTINGS
    }
    settings = load_settings(config_root, flags)
    if earlier and not options.get("max_retention"):
        ceiling = strictest(settings.max_retention, earlier.spec.max_retention)
        settings = settings.model_copy(update={"max_retention": ceiling})
    if options.get("models") and not options.get("team"):
        settings = settings.model_copy(update={"team": None})  # -m outranks a team from the settings.
    teams_file = options.get("teams_file")
    rosters = Rosters(
        config_root, producer.cwd / teams_file if teams_file else None, producer.cwd, settings.aliases
    )
    casting = (
        partial(choice.cast, members=earlier.members(given), judges=earlier.judges(given))
        if earlier and choice.name == strategy_name != "flow"
        else choice.cast
    )
    chosen = casting(task, options.get("params") or {}, rosters, settings, writes_code=writes_code)
    members, plan = chosen.members, chosen.plan
    for notice in rosters.notices:
        producer.notify(notice)
    _warn_of_unused_models(producer, chosen, options, settings)
    if plan.children > settings.max_children:
        raise CouncilError(
            f"This job needs {plan.children} children ({plan.members} for members and {plan.arbiters} for "
            f"judging), but max_children is {settings.max_children}. "
            "Raise --max-children, or use fewer members."
        )
    seed = options.get("seed")
    if not isinstance(seed, int | None):
        raise CouncilError(f"The seed is {seed!r}. Give a whole number.")
    main = _main_chain(producer, settings)
    spec = JobSpec(
        id=new_job_id(),
        created=datetime.now(UTC),
        origins=tuple({origin_of(producer.cwd), origin_of(root or producer.cwd)}),
        pool=producer.pool_for(settings),
        strategy=choice.name,
        params=chosen.params.model_dump(mode="json"),
        task=task,
        members=members,
        judges=chosen.judges,
        others=chosen.others,
        main=main[0] if main else None,
        main_chain=main,
        max_retention=settings.max_retention,
        models=settings.models,
        limits=Limits(**dict(settings), max_steps_given="max_steps" in settings.model_fields_set),
        plan=plan,
        seed=secrets.randbelow(2**31) if seed is None else seed,
        verify=settings.verify if writes_code else None,
        verify_retries=settings.verify_retries,
        protect=settings.protect,
        dry_run=bool(options.get("dry_run")),
    )
    spec = for_a_list(spec, options, root) if choice.name == "tasks" else spec
    producer.check_chains((seat.models for seat in spec.seats if seat.metered), settings)
    check_harnesses(producer, spec, settings, has_repository=root is not None)
    check_servers(producer, spec, settings)
    check_bash_rules(spec.seats)
    spec = priced(spec, settings)
    producer.warm_up(spec.pool, settings)
    if root and earlier:
        producer.notify(f"Starting from job {earlier.spec.id}, on its snapshot: later edits are not in it.")
        spec = earlier.continued_by(spec, root, settings)
    elif root:
        setup = settings.setup if writes_code else options.get("setup")
        spec = spec.model_copy(
            update={"project": project or _project(producer, root, settings, options.get("ref"), setup)}
        )
    return Draft(spec, settings, writes_code)


def draft_list(producer: Producer, file: str | Path | None, options: JobOptions) -> Draft:
    path = find_list(file, producer.cwd, options.get("repo"))
    draft = draft_job(producer, "tasks", read_list(path), options | {"task_file": path})
    for stop in foreseen_stops(draft.spec):
        producer.notify(f"warning: {stop}")
    return draft


def _warn_of_unused_models(producer: Producer, chosen: Cast, options: JobOptions, settings: Settings) -> None:
    seated = {member.models for member in chosen.members}
    unseated = {name for name in settings.members if chain_of(split_harness(name)[1], settings) not in seated}
    if unseated and options.get("models"):
        roster = f"team {settings.team}" if settings.team else "the roster"
        producer.notify(f"warning: {roster} has no seat for {', '.join(sorted(unseated))}.")
    if options.get("judge") and not chosen.judges and "review" in type(chosen.params).model_fields:
        producer.notify("warning: --judge is not used here unless a review is asked for (`review=true`).")


def _main_chain(producer: Producer, settings: Settings) -> tuple[str, ...]:
    """A main model that the ceiling bars is no reason to refuse a job, which may never need it."""
    if not settings.main:
        return ()
    chain = chain_of(settings.main, settings)
    if producer.policy(settings).permitted(chain):
        producer.check_chains([chain], settings)
    else:
        producer.notify(
            f"warning: max_retention bars the main model, {settings.main}, so no failed leg will run again."
        )
    return chain


def _check_task(task: str) -> None:
    if not task.strip():
        raise CouncilError("The task is empty. Give it as text, as @FILE, or as - to read stdin.")
    if "\0" in task:
        raise CouncilError("The task holds NUL bytes, as UTF-16 and binary files do. Save it as UTF-8 text.")
    try:
        size = len(task.encode())
    except UnicodeEncodeError:
        raise CouncilError("The task is not valid UTF-8. Save it as UTF-8, or retype it.") from None
    if size > MAX_TASK_BYTES:
        raise CouncilError(
            f"The task is over the limit of {MAX_TASK_BYTES // 1024} KiB. Put the material in the repository "
            "and name its files."
        )


def _repository(cwd: Path, strategy: Strategy[Any], options: JobOptions) -> Path | None:
    given = options.get("repo")
    if not given and strategy.code != "always":
        for name in filter(options.get, _NEED_A_REPOSITORY):
            raise CouncilError(f"--{name.replace('_', '-')} needs a repository. Add --repo DIR.")
        return None
    where = cwd / Path(given or ".").expanduser()
    if not where.is_dir():
        raise CouncilError(f"--repo: there is no folder {where}.")
    if (root := find_root(where)) is None:
        raise CouncilError(
            f"{where.resolve()} is not in a git repository. Run `git init` there, or pass --repo DIR."
        )
    if str(root).encode(errors="replace") != bytes(root):
        raise CouncilError(f"The repository's path, {root}, is not UTF-8. Rename the folder.")
    return root


def _project(
    producer: Producer, root: Path, settings: Settings, ref: str | None, setup: str | None
) -> Project:
    from council.repo.delivery.transaction import locked
    from council.repo.ignored import find_left_out  # GitPython is slow to import.
    from council.repo.snapshot import take_snapshot

    with locked(root, producer.notify):
        taken = take_snapshot(
            root, producer.store.blobs, ref=ref, copy=settings.copy_files, history=settings.history
        )
    if root in producer.cwd.resolve().parents:
        producer.notify(f"Members and commands start in the repository's root, {root}.")
    for notice in taken.notices:
        producer.notify(notice)
    return taken.project.model_copy(
        update={
            "ignored": find_left_out(taken.project),
            "setup": setup,
            "allow_network": settings.allow_network,
            "allow_local": settings.allow_local,
            "env": settings.env,
            "sandbox_required": settings.sandbox == "required",
        }
    )
