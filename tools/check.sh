#!/usr/bin/env bash
# Install what the checks need into .venv, then lint, type-check and test. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

# The web app's tests drive Chromium and Firefox, and skip where those cannot be installed.
if ! { command -v chromium && command -v firefox-esr; } >/dev/null && command -v apt-get >/dev/null && [ "$(id -u)" = 0 ]; then
  { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq chromium firefox-esr; } >/dev/null &
  browsers=$!
fi
python3.14 -m venv .venv
. .venv/bin/activate
python -m pip install --quiet --no-compile --editable ".[dev]"

ruff check
ruff format --check
mypy
lint-imports
[ -z "${browsers:-}" ] || wait "$browsers"
pytest --numprocesses 2 --dist loadfile "$@"
