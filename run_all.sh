#!/usr/bin/env bash
# Set up the environment if needed, then run the study.
#   ./run_all.sh [--profile P] [--data DIR] [--out DIR] [--only 03] [--set key=value]... [--record]
#   ./run_all.sh test [--slow] | lab | redraw | book --out DIR | bench | <any capelab command>
#   ./run_all.sh python | accelerate | papermill ...    runs that program from the project's environment
set -euo pipefail
root="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"
conda="$(command -v micromamba || command -v mamba || command -v conda || true)"
stamp="$(cksum <"$root/environment.yml") $root" # an environment cannot be moved

# The environment is built under a name of its own, since .conda and .venv may be the user's. Up to capelab 0.3 it was
# built under those names, and its stamp tells it from theirs.
env="$root/.capelab-env" ready=
for folder in "$env" "$root/.conda" "$root/.venv"; do
  if [ "$(cat "$folder/.stamp" 2>/dev/null)" = "$stamp" ]; then env="$folder" ready=yes && break; fi
done
python="$env/bin/python"

usage() { sed -n '2,5s/^# //p' "${BASH_SOURCE[0]}" && echo; }

with_conda() {
  nvidia-smi >/dev/null 2>&1 || export CONDA_OVERRIDE_CUDA= # no GPU: the solver takes the CPU build of torch
  export CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true        # an older conda's `env create` has no --yes
  "$conda" env create --quiet --prefix "$env" --file "$root/environment.yml"
}

with_pip() {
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

build() {
  [ -n "$conda" ] || python3 -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' ||
    { echo "capelab needs micromamba, mamba, conda, or Python 3.11 to 3.14." && exit 1; }
  echo "Creating the environment in $env (about 700 MB to download, once)."
  rm -rf "$env"
  export PIP_ROOT_USER_ACTION=ignore
  if [ -n "$conda" ]; then usual="$root/.conda" && with_conda; else usual="$root/.venv" && with_pip; fi
  "$python" -m pip install --quiet --no-deps --editable "$root"
  echo "$stamp" >"$env/.stamp"
  # Editors look under the usual name, so a link goes there unless the user has taken it.
  if grep -qsE '^[0-9]+ [0-9]+ /' "$usual/.stamp"; then rm -rf "$usual"; fi
  [ -e "$usual" ] || [ -L "$usual" ] || ln -s .capelab-env "$usual" || true
}

if [ -z "$ready" ]; then
  for argument in "$@"; do
    case "$argument" in
    python | accelerate | papermill) break ;; # what follows is that program's
    -h | --help) usage && echo "The first run installs capelab. After that, --help lists every option." && exit ;;
    --version) sed -n 's/^version = "\(.*\)"/capelab \1/p' "$root/pyproject.toml" && exit ;;
    esac
  done
  build >&2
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
-h | --help) usage && exec "$python" -m capelab --help ;;
--version) exec "$python" -m capelab --version ;;
"" | -*) exec "$python" -m capelab run "$@" ;;
*) exec "$python" -m capelab "$@" ;;
esac
