#!/usr/bin/env bash
# How these files were made, with the spkv of commit 0b4b98c on the PATH. They are never made again.
set -euo pipefail
cd "$(dirname "$0")"

spkv prepare synthetic --speakers 16 --sessions 2 --seconds 4 data
mkdir -p audio
for name in 0/session0 0/session1 1/session0; do
  cp "data/audio/synthetic0000$name/take0.wav" "audio/${name/\/session/-}.wav"
done
cp data/dev/trials data/dev/enroll .

for set in world dev; do
  spkv extract --cepstra 3 --shift-ms 40 data/$set $set.h5
done
spkv train-ubm --components 4 --iterations 3 world.h5 ubm.h5
spkv train-ubm --init ubm.h5 --job 1/1 world.h5 statistics
spkv icd --size 12 world.h5 dictionary.h5
spkv train-expansion glds --degree 2 world.h5 glds.h5
spkv train-expansion fsns --dictionary dictionary.h5 world.h5 fsns.h5
spkv train-expansion supervector --ubm ubm.h5 world.h5 supervector.h5
spkv train-expansion fisher --ubm ubm.h5 world.h5 fisher.h5
spkv train-expansion ivector --ubm ubm.h5 --rank 3 world.h5 ivector.h5
for set in world dev; do
  spkv adapt ubm.h5 $set.h5 $set-gmms.h5
  spkv expand supervector.h5 $set.h5 $set-vectors.h5
done
spkv train-transform nap --rank 2 --unit-length --data data/world world-vectors.h5 nap.h5
spkv transform nap.h5 world-vectors.h5 world-nap.h5

spkv adapt --enroll enroll ubm.h5 dev.h5 gmms.h5
spkv train-svm --enroll enroll --impostors world-vectors.h5 dev-vectors.h5 linear.h5
spkv train-svm --enroll enroll --impostors world-vectors.h5 --kernel rbf dev-vectors.h5 rbf.h5
spkv train-svm --enroll enroll --impostors world-gmms.h5 --kernel product dev-gmms.h5 product.h5
spkv train-svm --enroll enroll --impostors world.h5 --kernel top --ubm ubm.h5 dev.h5 top.h5
spkv train-svm --enroll enroll --impostors world.h5 --kernel frames --regions 2 --region-frames 40 dev.h5 frames.h5
spkv train-backend svm --kernel rbf world-vectors.h5 svm.h5
spkv train-backend plda --data data/world world-vectors.h5 plda.h5
spkv train-backend pairs --rho 1 --cost 1 --data data/world --data data/dev world-gmms.h5 dev-gmms.h5 pairs.h5
spkv score --trials trials --job 1/1 gmms.h5 dev.h5 scores

spkv bundle world.h5 supervector.h5 svm.h5 svm-system.h5
spkv bundle --t-cohort world-nap.h5 --z-cohort world-nap.h5 --top 5 world.h5 supervector.h5 nap.h5 cosine cosine-system.h5
spkv transform nap.h5 dev-vectors.h5 dev-nap.h5
spkv score --trials trials rbf.h5 dev-vectors.h5 first.txt
spkv score --trials trials --backend cosine --enroll enroll dev-nap.h5 dev-nap.h5 second.txt
spkv train-fusion --key trials first.txt second.txt fusion.h5
spkv bundle --calibration fusion.h5 svm-system.h5 cosine-system.h5 system.h5
spkv enroll --name ada system.h5 audio/0-0.wav speakers.h5
spkv enroll --name bo system.h5 audio/1-0.wav speakers.h5
rm -r data svm-system.h5 cosine-system.h5 dev-nap.h5 .speakers.h5.lock

bash ../use.sh . expected
