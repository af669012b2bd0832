#!/usr/bin/env bash
# Set up the environment if needed, then run the study.
#   ./run_all.sh [--profile P] [--data DIR] [--out DIR] [--only 03] [--set key=value]... [--record]
#   ./run_all.sh test [--slow] | lab | redraw | book --out DIR | bench | <any capelab command>
#   ./run_all.sh python | accelerate | papermill ...    runs that program from the project's environment
set -euo pipefail
root="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"
conda="$(command -v micromamba || command -v mamba || command -v conda || true)"
env="$root/.conda"
[ -n "$conda" ] || [ -d "$env" ] || env="$root/.venv"
python="$env/bin/python"
stamp="$(cksum <"$root/environment.yml") $root" # an environment cannot be moved

with_conda() {
  nvidia-smi >/dev/null 2>&1 || export CONDA_OVERRIDE_CUDA= # no GPU: the solver takes the CPU build of torch
  "$conda" env create --yes --quiet --prefix "$env" --file "$root/environment.yml"
}

with_pip() {
  python3 -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' ||
    { echo "capelab needs micromamba, mamba, conda, or Python 3.11 to 3.14." && exit 1; }
  python3 -m venv "$env"
  sed -nE 's/^ *- ([A-Za-z0-9_-]+)==?([0-9].*)/\1==\2/p' "$root/environment.yml" |
    sed -E '/^(python|pip|spacy-model-.*)==/d; s/^pytorch/torch/; s/-base==/==/; s/^(bert_score)==/\1>=/' >"$env/pins.txt"
  if [ "$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then # the usual Linux wheel brings gigabytes of CUDA
    "$python" -m pip install --quiet --retries 1 --index-url https://download.pytorch.org/whl/cpu \
      "$(grep ^torch "$env/pins.txt")" || echo "No CPU-only torch from pytorch.org; taking the usual build."
  fi
  "$python" -m pip install --quiet --requirement "$env/pins.txt"
  "$python" -m spacy download en_core_web_sm
}

if [ "$(cat "$env/.stamp" 2>/dev/null)" != "$stamp" ]; then
  {
    echo "Creating the environment in $env (about 700 MB to download, once)."
    rm -rf "$env"
    export PIP_ROOT_USER_ACTION=ignore
    if [ -n "$conda" ]; then with_conda; else env="$root/.venv" python="$root/.venv/bin/python" && with_pip; fi
    "$python" -m pip install --quiet --no-deps --editable "$root"
    echo "$stamp" >"$env/.stamp"
  } >&2
fi

export PATH="$env/bin:$PATH" PYTHONNOUSERSITE=1
case "${1:-}" in
test)
  cd "$root"
  shift
  ruff check .
  ruff format --check .
  "$python" -m mypy
  # Two workers, whose idle threads must sleep and not spin. Add -n 0 for one.
  OMP_WAIT_POLICY=passive exec "$python" -m pytest -n 2 --dist loadgroup "$@"
  ;;
python | accelerate | papermill) exec "$@" ;;
bench) exec "$python" "$root/tests/benchmarks/bench.py" "${@:2}" ;;
-h | --help) sed -n '2,5s/^# //p' "${BASH_SOURCE[0]}" && echo && exec "$python" -m capelab --help ;;
--version) exec "$python" -m capelab --version ;;
"" | -*) exec "$python" -m capelab run "$@" ;;
*) exec "$python" -m capelab "$@" ;;
esac
