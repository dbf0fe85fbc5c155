#!/usr/bin/env bash
# use.sh FILES OUT: put every file of a release to work, and write the scores in OUT.
set -euo pipefail
mkdir -p "$2"
out=$(cd "$2" && pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$1"

score() { spkv score --trials trials "${@:2}" "$out/$1.txt"; }
cosine() { score "$1" --backend cosine --enroll enroll "$work/vectors.h5" "$work/vectors.h5"; }

for name in gmms top frames; do score $name $name.h5 dev.h5; done
for name in linear rbf; do score $name $name.h5 dev-vectors.h5; done
score product product.h5 dev-gmms.h5
for name in svm plda; do score $name --backend $name.h5 --enroll enroll dev-vectors.h5 dev-vectors.h5; done
score pairs --backend pairs.h5 --enroll enroll dev-gmms.h5 dev-gmms.h5
spkv train-expansion fsms --dictionary dictionary.h5 world.h5 "$work/fsms.h5"
for expansion in {glds,fsns,supervector,fisher,ivector}.h5 "$work/fsms.h5"; do
  spkv expand "$expansion" dev.h5 "$work/vectors.h5"
  cosine "$(basename "$expansion" .h5)"
done
spkv transform nap.h5 dev-vectors.h5 "$work/vectors.h5"
cosine nap
spkv train-ubm --init ubm.h5 --stats statistics world.h5 "$work/ubm.h5"
spkv adapt --enroll enroll "$work/ubm.h5" dev.h5 "$work/gmms.h5"
score statistics "$work/gmms.h5" dev.h5
spkv copy scores "$out/scores.txt"
spkv fuse fusion.h5 first.txt second.txt "$out/fusion.txt"
spkv apply system.h5 audio "$out/system.txt"
spkv identify --json system.h5 speakers.h5 audio/0-1.wav >"$out/speakers.json"
