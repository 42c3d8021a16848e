#!/usr/bin/env bash
# Installs the last commit from a wheel and from a git URL, each into a fresh environment, and runs
# the demo and the example methods in a folder whose own modules have our folders' names. $RUN is put before the demo.
set -euo pipefail
repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

mkdir -p project/sweeps
echo 'raise SystemExit("a module of the user was imported")' |
  tee project/analysis.py >project/sweeps/__init__.py

for source in wheel git; do
  "${PYTHON:-python3}" -m venv environment
  requirement="git+file://$repository"
  if [ $source = wheel ]; then
    environment/bin/pip wheel --quiet --no-deps --wheel-dir wheels "$requirement"
    requirement=$(echo wheels/*.whl)
  fi
  environment/bin/pip install --quiet "$requirement"
  (
    cd project
    ../environment/bin/cnicgan --version
    PYTHONPATH=. ${RUN:-} ../environment/bin/cnicgan run demo --out $source
    test -s $source/report/index.html
    ls $source/report/*.tex
    if [ $source = wheel ]; then
      for example in most-real soft-labels split-negatives flow-matching; do
        ${RUN:-} ../environment/bin/cnicgan run "$repository/docs/examples/$example.yaml" --set seed=0
      done
    fi
  )
  rm -rf environment
  echo "Installed from $source, the demo works."
done
