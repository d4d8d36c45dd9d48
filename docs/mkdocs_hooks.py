"""Hooks for mkdocs.yml, so that pages written for GitHub build as a site too."""

import posixpath
import re

_RELATIVE_LINK = re.compile(r"\[([^\[\]]+)\]\((\.\./[^)]*)\)")


def github_anchor(heading, separator):
    """MkDocs's own rule joins runs of hyphens, so it would give `--setup` another anchor."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", separator)


def on_config(config):
    config.mdx_configs.setdefault("toc", {})["slugify"] = github_anchor


def on_page_markdown(markdown, page, **_):
    """Turn links to files outside docs/ into plain text, since the site does not hold those files."""

    def unlinked(link):
        target = posixpath.normpath(posixpath.join(posixpath.dirname(page.file.src_uri), link[2]))
        return link[1] if target.startswith("../") else link[0]

    return _RELATIVE_LINK.sub(unlinked, markdown)
