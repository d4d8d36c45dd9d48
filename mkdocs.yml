# `uv run mkdocs serve` shows the manual as a site. .ci/run builds it with --strict.
site_name: council
use_directory_urls: false  # So that the built pages also open from disk.
theme:
  name: mkdocs  # The other built-in theme does not wrap the text in tables.
  highlightjs: false  # It would be loaded from another host.

hooks: [docs/mkdocs_hooks.py]
exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How-to:
      - how-to/compete.md
      - how-to/improve.md
      - how-to/review.md
      - how-to/review-in-ci.md
      - how-to/ask.md
      - how-to/attach-files.md
      - how-to/add-workers.md
      - how-to/replay.md
      - how-to/providers.md
      - how-to/outside-agents.md
      - how-to/task-lists.md
      - how-to/flows.md
      - how-to/write-a-strategy.md
      - how-to/evaluate.md
      - how-to/reports.md
      - how-to/mcp.md
      - how-to/monitoring.md
  - Reference:
      - reference/cli.md
      - reference/options.md
      - reference/jobs.md
      - reference/configuration.md
      - reference/strategies.md
      - reference/reviews.md
      - reference/task-files.md
      - reference/models.md
      - reference/routing.md
      - reference/tiers.md
      - reference/requests-and-replies.md
      - reference/repositories.md
      - reference/sandbox.md
      - reference/local.md
      - reference/redis.md
      - reference/stats.md
      - reference/python.md
      - reference/http-api.md
      - reference/page.md
  - Explanation:
      - explanation/members.md
      - explanation/evidence.md
      - explanation/selection.md
      - explanation/budget.md
      - explanation/recovery.md
      - explanation/architecture.md
      - explanation/benchmarks.md
  - Glossary: glossary.md
