import hashlib
import shutil
import subprocess
from pathlib import Path

import pytest

NAME = "evalgate-x86_64-unknown-linux-gnu"


@pytest.fixture
def release(github, tmp_path):
    program = tmp_path / NAME / "evalgate"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho released\n")
    program.chmod(0o755)
    archive = Path(shutil.make_archive(tmp_path / NAME, "gztar", tmp_path, NAME)).read_bytes()
    sums = f"{hashlib.sha256(archive).hexdigest()}  {NAME}.tar.gz\n"
    github.assets.update({"SHA256SUMS": sums.encode(), f"{NAME}.tar.gz": archive})


def test_a_release_is_installed_on_the_path(release, step, tmp_path):
    ran, outputs = step("install.py")
    assert (ran.returncode, outputs) == (0, {}), ran.stderr
    assert subprocess.check_output(Path((tmp_path / "path").read_text().strip(), "evalgate")) == b"released\n"


def test_an_archive_that_does_not_match_its_sum_is_refused(release, github, step, tmp_path):
    github.assets[f"{NAME}.tar.gz"] += b"\0"
    ran, _ = step("install.py")
    assert ran.returncode == 1 and "does not match" in ran.stderr
    assert not list(tmp_path.glob("temp/**/bin/*"))


def test_a_build_is_cached_until_its_source_changes(release, step, tmp_path):
    source = tmp_path / "source/crates/core/lib.rs"
    source.parent.mkdir(parents=True)
    keys = []
    for text in ["one", "one", "two"]:
        source.write_text(text)
        keys.append(step("install.py", RELEASE_TAG="main")[1]["build-key"])
    assert keys[0] == keys[1] != keys[2]
    assert "ARM64" in step("install.py", RUNNER_ARCH="ARM64")[1]["build-key"]
