#!/usr/bin/env bash
# Install the committed project from a wheel and from a git URL, and use it outside the checkout.
# The wheel gets the oldest dependencies that pyproject.toml allows; git gets the newest.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# use NAME SYSTEMS: run the copied recipe and the system that it makes.
use() {
  export PATH=$work/$1/bin:$PATH
  mkdir "use-$1" && cd "use-$1"
  spkv --version
  spkv recipes recipes
  spkv prepare synthetic --speakers 20 --sessions 3 --seconds 5 data
  recipes/nist05/run.sh --data data --exp exp --config "$root/tests/small.conf" --systems "$2"
  spkv verify exp/system.h5 data/audio/synthetic00000/session[01]/take0.wav
  spkv copy exp/vectors/fsns/dev dev.scp
  spkv copy dev.scp dev.h5
  spkv extract --augment 1 --rate 7000 data/dev augmented.h5
  python -c 'import spkv.api, spkv.exponentials as e; e.compiled_exp()'
}

from_wheel() {
  python3 -m venv wheel
  wheel/bin/pip wheel --quiet --no-deps --wheel-dir dist "$root"
  sed -n 's/^    "\(.*\)>=\(.*\)",$/\1==\2/p' "$root/pyproject.toml" >oldest.txt
  wheel/bin/pip install --quiet --no-compile --constraint oldest.txt dist/spkv-*.whl
  use wheel 'supervector-nap fsns'
}

from_git() {
  python3 -m venv git
  git/bin/pip install --quiet --no-compile "git+file://$root"
  use git fsns
}

from_wheel >wheel.log 2>&1 &
jobs=("wheel:$!")
from_git >git.log 2>&1 &
jobs+=("git:$!")
status=0
for job in "${jobs[@]}"; do
  if wait "${job#*:}"; then echo "install from ${job%:*}: works"; else cat "${job%:*}.log" && status=1; fi
done
exit $status
