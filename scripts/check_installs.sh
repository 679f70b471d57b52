#!/usr/bin/env bash
# Install from a wheel, an sdist and a git URL, each into a new environment outside the checkout,
# and run the README's example and the command. Then load a packaged pipeline in another.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
cd "$work_directory"
unset PYTHONPATH
python=${1:?The first argument must be a Python executable with the build package}

git clone --quiet "$root" source
"$python" -m build --outdir dist source >/dev/null
awk '/^```python/ { on = 1; next } on && /^```/ { exit } on' source/README.md >example.py

for source in dist/*.whl dist/*.tar.gz "git+file://$work_directory/source"; do
  "$python" -m venv --clear env
  env/bin/pip install --quiet "$source"
  env/bin/python example.py
  env/bin/hdspace train source/examples/tickets.csv --output model >/dev/null
  echo "I was charged twice" | env/bin/hdspace predict model
done

mkdir packages
"$python" -m spacy package model packages --name tickets --build wheel >/dev/null
"$python" -m venv --clear env
env/bin/pip install --quiet dist/*.whl packages/*/dist/*.whl
env/bin/python -c "import spacy; assert spacy.load('en_tickets')('I was charged twice')._.hd_label"
echo "All installations succeeded."
