import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "command, code, message",
    [
        ("", 0, "train"),
        ("train --help", 0, "--group-column"),
        ("train a.csv", 2, "--output"),
        ("train a.csv -o m --reject 5", 2, "expected a number in [0, 0.9], got 5"),
        ("train a.csv -o m --folds two", 2, "expected an integer"),
        ("predict nowhere", 1, "hdspace train"),
        ("explain .", 1, "either"),
    ],
)
def test_exit_codes(hdspace, command, code, message):
    result = hdspace(*command.split(), code=code)
    assert message in (result.err if code else result.out)


def test_corrupt_model_error_names_the_file(hdspace, model):
    shutil.copytree(model, "m")
    Path("m/hdspace_textcat/classifier.bin").write_bytes(b"")
    assert "classifier.bin" in hdspace("predict", "m", code=1).err


@pytest.mark.slow
def test_predict_imports_only_what_it_needs(model):
    script = (
        "import sys; from spacy_hdspace.cli.main import main;"
        "assert 'numba' not in sys.modules;"
        f"assert main(['predict', {str(model)!r}]) == 0;"
        "assert {'openpyxl', 'python_calamine', 'pyarrow', 'sklearn'}.isdisjoint(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], input=b"hello\n", check=True)


@pytest.mark.parametrize("page", ["cli.md", "tutorial.md"])
def test_documented_commands_run(hdspace, page):
    shutil.copytree(ROOT / "examples", "examples")
    markdown = (ROOT / "docs" / page).read_text("utf8")
    script = "".join(re.findall(r"```bash\n(.*?)```", markdown, re.DOTALL))
    # The pages create their small files with here-documents.
    step = r"^cat > (\S+) <<'EOF'\n((?s:.*?))^EOF$|^(?:echo (.*) \| )?hdspace (.*)$"
    command_count = 0
    for name, content, echoed, command in re.findall(step, script, re.MULTILINE):
        if name:
            Path(name).write_text(content, encoding="utf8")
        else:
            hdspace(*shlex.split(command, comments=True), stdin=" ".join(shlex.split(echoed)))
            command_count += 1
    assert command_count == len(re.findall(r"(?<!\S)hdspace ", script)) > 0
