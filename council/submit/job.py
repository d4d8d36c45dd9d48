"""From a task and options to a job. Everything that can be wrong is found here, before a token is spent."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from council.config.rosters import Rosters
from council.config.schema import Settings
from council.config.settings import load_settings
from council.errors import CouncilError
from council.options import JobOptions, as_settings, check_names
from council.producer.producer import Draft, Producer, new_job_id, origin_of
from council.records.job import JobSpec, Limits
from council.records.models import split_harness
from council.records.project import Project
from council.records.retention import strictest
from council.repo.locate import find_root
from council.routing.chains import chain_of
from council.strategy.definition import Seat
from council.submit.attachments import check_budget, check_models, with_attachments, with_room_for_attachments
from council.submit.checks import check_seats, check_task, priced
from council.submit.follow_up import Earlier, find_earlier
from council.submit.members import Brief, Lineup
from council.submit.outside_agents import with_judges_prompts
from council.submit.project import find_repository
from council.submit.recipe import Recipe
from council.submit.recipes import find_recipe, recipe_type
from council.submit.tasks import find_list, foreseen_stops, read_list


def draft_job(
    producer: Producer, name: str, task: str, given: JobOptions, *, project: Project | None = None
) -> Draft:
    """A job of the strategy or preset `name`. `project` is its snapshot, if the caller has taken one."""
    check_names(given)
    if not isinstance(given.get("params") or {}, Mapping):
        raise CouncilError('params should be a dict, such as {"rounds": 2}.')
    recipe = find_recipe(name, producer.cwd, given)

    earlier = find_earlier(producer, recipe.strategy, given)
    options = earlier.options(given) if earlier else given
    check_task(task := earlier.task(task) if earlier else recipe.task(task))

    root = find_repository(producer.cwd, recipe.strategy, options)
    writes_code = root is not None and recipe.strategy.may_write
    if not writes_code and options.get("verify"):
        raise CouncilError(f"--verify has nothing to check: the members of {name} change no files.")

    with recipe.config_folder(producer) as files:
        settings, rosters = _read_config(producer, root, files, options, earlier)
        brief = Brief(task, options.get("params") or {}, rosters, settings, writes_code)
        if earlier and recipe.keeps_roster:
            brief = replace(brief, members=earlier.members(given), judges=earlier.judges(given))
        lineup = recipe.line_up(brief)
    _check_lineup(producer, lineup, brief, recipe, given)

    spec = _new_spec(producer, recipe.name, brief, lineup, options, root, earlier)
    spec = recipe_type(recipe.name).complete(spec, options, root)
    spec = with_attachments(producer, spec, options, settings, earlier.spec.attachments if earlier else ())
    check_models(producer, spec, spec.seats, spec.main_chain, settings)
    check_seats(producer, spec, settings, has_repository=root is not None)
    spec = priced(with_room_for_attachments(with_judges_prompts(spec)), settings)
    check_budget(spec, settings)

    producer.warm_up(spec, settings)  # A worker can start while the snapshot is taken.
    if earlier:
        spec = earlier.continued_by(spec, producer, root, settings)
    if root and not spec.project:
        spec = (
            spec.model_copy(update={"project": project})
            if project
            else recipe.with_repository(spec, producer, root, settings, options)
        )
    return Draft(spec, settings, writes_code)


def draft_list(producer: Producer, file: str | Path | None, options: JobOptions) -> Draft:
    """A job that works through a task file."""
    path = find_list(file, producer.cwd, options.get("repo"))
    draft = draft_job(producer, "tasks", read_list(path), options | {"task_file": path})
    for stop in foreseen_stops(draft.spec):
        producer.notify(f"warning: {stop}")
    return draft


def _read_config(
    producer: Producer, root: Path | None, files: Path | None, options: JobOptions, earlier: Earlier | None
) -> tuple[Settings, Rosters]:
    root, teams_file = root or find_root(producer.cwd), options.get("teams_file")
    settings = load_settings(root, as_settings(options), files=files)
    if earlier:
        settings = earlier.settings(settings, options)
    if earlier and not options.get("max_retention"):
        ceiling = strictest(settings.max_retention, earlier.spec.max_retention)
        settings = settings.model_copy(update={"max_retention": ceiling})
    if options.get("models") and not options.get("team"):
        settings = settings.model_copy(update={"team": None})  # -m outranks a team from the settings.
    return settings, Rosters(
        files or root, producer.cwd / teams_file if teams_file else None, producer.cwd, settings.aliases
    )


def _check_lineup(
    producer: Producer, lineup: Lineup, brief: Brief, recipe: Recipe, options: JobOptions
) -> None:
    """Say what was asked for and goes unused, and refuse a plan that needs too many children."""
    settings, plan = brief.settings, lineup.plan
    for notice in brief.rosters.notices:
        producer.notify(notice)
    seated = {member.models for member in lineup.members}
    unseated = {name for name in settings.members if chain_of(split_harness(name)[1], settings) not in seated}
    if unseated and options.get("models"):
        roster = f"team {settings.team}" if settings.team else "the roster"
        producer.notify(f"warning: {roster} has no seat for {', '.join(sorted(unseated))}.")
    if options.get("judge") and not lineup.judges and (unused := _unused_judges(lineup, recipe, settings)):
        producer.notify(f"warning: {unused}")
    if plan.children > settings.max_children:
        raise CouncilError(
            f"This job needs {plan.children} children ({plan.members} for members and {plan.arbiters} for "
            f"judging), but max_children is {settings.max_children}. "
            "Raise --max-children, or use fewer members."
        )


def _unused_judges(lineup: Lineup, recipe: Recipe, settings: Settings) -> str | None:
    """What to say of --judge in a job that has no arbiter."""
    if "review" in type(lineup.params).model_fields:
        return "--judge is not used here unless a review is asked for (`review=true`)."
    seats = [each for each in lineup.others if recipe.strategy.seats.get(each.name, Seat()).impartial]
    used = {seat.models for seat in seats}
    unused = [name for name in settings.judge if chain_of(split_harness(name)[1], settings) not in used]
    why = f"its {seats[0].name} is on {seats[0].model}" if seats else "it has no judge"
    return f"{recipe.name} does not use --judge {', '.join(unused)}: {why}." if unused else None


def _new_spec(
    producer: Producer,
    strategy: str,
    brief: Brief,
    lineup: Lineup,
    options: JobOptions,
    root: Path | None,
    earlier: Earlier | None,
) -> JobSpec:
    if not isinstance(seed := options.get("seed"), int | None):
        raise CouncilError(f"The seed is {seed!r}. Give a whole number.")
    settings = brief.settings
    main = _main_chain(producer, settings)
    stored = settings.options_for(JobSpec) | {"main": main[0] if main else None}
    stored |= producer.whereabouts(settings, earlier.spec.toolchain if earlier else {})
    return JobSpec(
        **stored | ({} if brief.writes_code else {"verify": None}),
        id=new_job_id(),
        created=datetime.now(UTC),
        origins=tuple({origin_of(producer.cwd), origin_of(root or producer.cwd)}),
        strategy=strategy,
        params=lineup.params.model_dump(mode="json"),
        task=brief.task,
        members=lineup.members,
        judges=lineup.judges,
        others=lineup.others,
        main_chain=main,
        models=settings.models,
        limits=Limits(**dict(settings), max_steps_given="max_steps" in settings.model_fields_set),
        plan=lineup.plan,
        seed=secrets.randbelow(2**31) if seed is None else seed,
        dry_run=bool(options.get("dry_run")),
    )


def _main_chain(producer: Producer, settings: Settings) -> tuple[str, ...]:
    """The job's own main model, as a chain. One that the ceiling bars gets only a warning."""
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
