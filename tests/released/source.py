"""An earlier release's source, from the project's history."""

import io
import subprocess
import tarfile

from tests.kafka.processes import ROOT


def check_out(commit, folder):
    """The folder to run it from, or None if this copy of the project lacks that commit."""
    archived = subprocess.run(["git", "archive", commit, "stream_fs"], cwd=ROOT, capture_output=True)
    if archived.returncode:
        return None
    with tarfile.open(fileobj=io.BytesIO(archived.stdout)) as archive:
        archive.extractall(folder / commit, filter="data")
    return folder / commit
