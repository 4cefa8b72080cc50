"""Keeps one comment for each suite on a pull request."""

import itertools
import os
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any
from urllib.error import HTTPError

import github

PAGE_SIZE = 100
# GitHub refuses a comment of more than 65,536 characters.
LONGEST_SUMMARY = 60_000


def update_comment(request: dict[str, Any], suite_key: str, summary: str) -> None:
    repository, number, commit = f"/repos/{os.environ['GITHUB_REPOSITORY']}", request["number"], request["head"]["sha"]
    # A slow job of an earlier commit must not put its verdict over a later one's.
    if github.api(f"{repository}/pulls/{number}")["head"]["sha"] != commit:
        return
    marker, author = f"<!-- evalgate {suite_key} -->", own_login()
    body = {"body": f"{marker}\n{summary[:LONGEST_SUMMARY]}\n\nThis is the result of {commit}."}
    for comment in comments(f"{repository}/issues/{number}/comments"):
        if comment["body"].startswith(marker) and (comment["user"] or {}).get("login") == author:
            github.api(f"{repository}/issues/comments/{comment['id']}", "PATCH", body)
            return
    github.api(f"{repository}/issues/{number}/comments", "POST", body)


def own_login() -> str:
    """A workflow's own token may not ask who it is."""
    try:
        return str(github.api("/user")["login"])
    except HTTPError as error:
        if error.code == HTTPStatus.FORBIDDEN:
            return "github-actions[bot]"
        raise


def comments(path: str) -> Iterator[dict[str, Any]]:
    for page in itertools.count(1):
        found = github.api(f"{path}?per_page={PAGE_SIZE}&page={page}")
        yield from found
        if len(found) < PAGE_SIZE:
            return
