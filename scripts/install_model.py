"""Install spaCy pipelines with `spacy download` or, where that fails, from conda-forge."""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib.util import find_spec
from pathlib import Path


def install_from_conda_forge(name: str) -> None:
    conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
    if conda is None:
        sys.exit(f"`spacy download {name}` failed. Fix the connection, or install micromamba.")
    with tempfile.TemporaryDirectory() as directory:
        prefix = Path(directory, "env")
        options = ["--quiet", "--yes", "--no-deps", "--override-channels", "-c", "conda-forge"]
        package = f"spacy-model-{name}=3.8"
        subprocess.run([conda, "create", *options, "-p", prefix, package], check=True)
        # The package is pure Python, so it works wherever it is copied.
        metadata_path = next(prefix.rglob(f"{name}-*.dist-info"))
        for source in (metadata_path.with_name(name), metadata_path):
            target = Path(sysconfig.get_path("purelib"), source.name)
            shutil.copytree(source, target, dirs_exist_ok=True)


def install_model(name: str) -> None:
    if find_spec(name):
        return
    command = [sys.executable, "-m", "spacy", "download", name]
    if subprocess.run(command, capture_output=True).returncode:
        print(f"`spacy download {name}` failed; installing it from conda-forge.")
        install_from_conda_forge(name)


if __name__ == "__main__":
    for model in sys.argv[1:]:
        install_model(model)
