"""Installs the release that the action's ref names. Where there is none, it gives the cache key of a build."""

import hashlib
import os
import shutil
import sys
import tempfile
from http import HTTPStatus
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote

import github

ARCHIVES = {
    ("Linux", "X64"): "evalgate-x86_64-unknown-linux-gnu.tar.gz",
    ("Linux", "ARM64"): "evalgate-aarch64-unknown-linux-gnu.tar.gz",
    ("macOS", "X64"): "evalgate-x86_64-apple-darwin.tar.gz",
    ("macOS", "ARM64"): "evalgate-aarch64-apple-darwin.tar.gz",
    ("Windows", "X64"): "evalgate-x86_64-pc-windows-msvc.zip",
}


def main() -> None:
    system = os.environ["RUNNER_OS"], os.environ["RUNNER_ARCH"]
    programs = github.own_folder() / "bin"
    programs.mkdir(parents=True, exist_ok=True)
    github.append("GITHUB_PATH", str(programs))
    assets, archive = release_assets(), ARCHIVES.get(system, "")
    if archive in assets:
        install(archive, assets, programs)
    else:
        # A build needs the C library of the image that it was made on.
        image = os.environ.get("ImageOS", "")
        github.set_output("build-key", "-".join(["evalgate-build", *system, image, hash_of_source()]))


def release_assets() -> dict[str, str]:
    """Maps each file's name to its path in the API."""
    repository, tag = os.environ["RELEASE_REPOSITORY"], os.environ["RELEASE_TAG"]
    if not repository or not tag:
        return {}
    try:
        release = github.api(f"/repos/{repository}/releases/tags/{quote(tag, safe='')}")
    except HTTPError as error:
        if error.code == HTTPStatus.NOT_FOUND:
            return {}
        raise
    return {asset["name"]: f"/repos/{repository}/releases/assets/{asset['id']}" for asset in release["assets"]}


def install(archive: str, assets: dict[str, str], programs: Path) -> None:
    content = github.fetch(assets[archive], "application/octet-stream")
    sums = github.fetch(assets["SHA256SUMS"], "application/octet-stream").decode() if "SHA256SUMS" in assets else ""
    if [hashlib.sha256(content).hexdigest(), archive] not in [line.split() for line in sums.splitlines()]:
        sys.exit(f"{archive} does not match the release's SHA256SUMS, so it was not installed.")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, archive).write_bytes(content)
        shutil.unpack_archive(Path(folder, archive), folder)
        (program,) = Path(folder).glob("*/evalgate*")
        shutil.copy(program, programs)


def hash_of_source() -> str:
    root = Path(os.environ["GITHUB_ACTION_PATH"])
    digest = hashlib.sha256()
    for path in sorted([*root.glob("Cargo.*"), *root.glob("crates/**/*")]):
        if path.is_file():
            digest.update(path.relative_to(root).as_posix().encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


if __name__ == "__main__":
    main()
