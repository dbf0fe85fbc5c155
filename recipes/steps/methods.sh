# shellcheck shell=bash disable=SC2034,SC2086,SC2154
# The building blocks of systems. Each leaves what the next needs in variables:
#   $feats  a folder with the features of each set     $ubm    a UBM
#   $items  a folder with what models are made from    $tests  a folder with what they score
#   $chain  the files that turn audio into $tests      $enrol  the stage that makes models, or $backend
# Settings that hold options are split into words on purpose.

sets='world cohort dev eval'

use_features() {
  feats=$exp/feats/$1
  items=$feats tests=$feats chain=("$feats/world") backend='' deployable=true
}

# extract DATA OUTPUT OPTIONS...: the check of the systems notes each front end, so that DATA is decoded once for all.
extract() {
  local i others=()
  [[ -z $checking ]] || front_ends+=("$1" "$2" "${*:3}")
  if wanted extract && [[ -z $checking && $launched != *"<$2>"* ]]; then
    for ((i = 0; i < ${#front_ends[@]}; i += 3)); do
      if [[ ${front_ends[i]} == "$1" && ${front_ends[i + 1]} != "$2" ]] && claim "$nj" "${front_ends[i + 1]}"; then
        others+=(--also "${front_ends[i + 2]}" "${front_ends[i + 1]}")
      fi
    done
  fi
  sharded extract "${@:3}" ${others[@]+"${others[@]}"} "$1" "$2"
}
front_ends=()

# features NAME OPTIONS...
features() {
  local set
  use_features "$1"
  for set in $sets; do
    extract "$exp/data/$set" "$feats/$set" "${@:2}" $extract_options $skip_bad $allow_pipes
  done
}

lfcc() { features lfcc $lfcc_options; }

mfcc() { features mfcc $mfcc_options; }

# train_ubm COMPONENTS OPTIONS...: on several jobs, each EM step is their statistics and one update.
train_ubm() {
  local step work
  ubm=$exp/models/ubm$1-${feats##*/}.h5 work=$exp/stats/ubm$1-${feats##*/}
  set -- --shrink --sample "$ubm_sample" --components "$@" "$feats/${ubm_set:-world}"
  if ((training_jobs == 1)); then
    single train-ubm --iterations "$ubm_iterations" "$@" "$ubm"
    return
  fi
  single train-ubm --iterations 0 "$@" "$work/0.h5"
  for ((step = 1; step <= ubm_iterations; step++)); do
    local next=$work/$step.h5
    ((step < ubm_iterations)) || next=$ubm
    accumulate train-ubm --init "$work/$((step - 1)).h5" "$@" "$work/step$step"
    single train-ubm --init "$work/$((step - 1)).h5" --stats "$work/step$step" "$@" "$next"
  done
}

lfcc_ubm() {
  lfcc
  train_ubm "${1:-$components}"
}

# map_sets STAGE MODEL NAME: apply an expansion or transform to every set.
map_sets() {
  local set
  for set in $sets; do sharded "$1" "$2" "$items/$set" "$exp/vectors/$3/$set"; done
  items=$exp/vectors/$3 tests=$exp/vectors/$3 chain+=("$2")
}

# expansion NAME KIND OPTIONS...; NAP follows if the system's name asks for it.
expansion() {
  single train-expansion "${@:2}" "$feats/world" "$exp/models/$1.h5"
  map_sets expand "$exp/models/$1.h5" "$1"
  [[ -z $nap ]] || transform "$1-nap" nap ${nap_options:---rank $nap_rank} --shrink --sample "$max_impostors"
}

# moments NAME KIND OPTIONS...: statistics of the world's frames, which several systems may share.
moments() { accumulate train-expansion "${@:2}" --sample "$moment_sample" "$feats/world" "$exp/stats/$1"; }

# glds NAME OPTIONS...
glds() {
  moments "$1" glds "${@:2}"
  expansion "$1" glds "${@:2}" --stats "$exp/stats/$1"
}

# transform NAME KIND OPTIONS...
transform() {
  single train-transform "${@:2}" --data "$labels" "$items/world" "$exp/models/$1.h5"
  map_sets transform "$exp/models/$1.h5" "$1"
}

# fsns NAME KIND DICTIONARY EPSILON ICD_OPTIONS...
fsns() {
  local dictionary=$exp/models/dictionary-$3.h5
  local size=(--size "$dictionary_size")
  [[ ${5-} != --ubm ]] || size=()
  single icd ${size[@]+"${size[@]}"} --sample "$dictionary_sample" "${@:5}" "$feats/world" "$dictionary"
  moments "fsns-$3" fsns --dictionary "$dictionary"
  expansion "$1" "$2" --dictionary "$dictionary" --epsilon "$4" --stats "$exp/stats/fsns-$3"
}

# adapted_gmms: one per recording, for the kernels between GMMs.
adapted_gmms() {
  local set
  items=$exp/gmms/$(basename "$ubm" .h5) deployable=false
  tests=$items
  for set in $sets; do sharded adapt --relevance "$relevance" "$ubm" "$feats/$set" "$items/$set"; done
}

# svm OPTIONS...: the cohort joins the impostors, unless it is needed to normalise the scores.
svm() {
  local set
  impostors=("${impostor_items:-$items}/world") svm_options=("$@")
  [[ -n $norm || -z $cohort_set ]] || impostors+=("${impostor_items:-$items}/$cohort_set")
  enrol=(train-svm --max-impostors "$max_impostors" "$@")
  for set in "${impostors[@]}"; do enrol+=(--impostors "$set"); done
}

# train_backend NAME KIND OPTIONS...
train_backend() {
  backend=$exp/models/$1-backend.h5
  single train-backend "${@:2}" --data "$labels" "$items/world" "$backend"
}

# score_sets MODEL_SET TEST_SET OUTPUT: dev and eval meet themselves on their trials, and anything else on all pairs.
score_sets() {
  local enrolment='' trials='' models=$exp/speakers/$models_name/$1
  [[ $1 == "$cohort_set" ]] || enrolment=$exp/data/$1/enroll
  [[ $1 != "$2" || -z $enrolment ]] || trials=$exp/data/$1/trials
  if [[ -n $backend ]]; then
    set -- --backend "$backend" ${enrolment:+--enroll "$enrolment"} "$items/$1" "$tests/$2" "$3"
  else
    sharded "${enrol[@]}" ${enrolment:+--enroll "$enrolment"} $drop_missing "$items/$1" "$models"
    set -- "$models" "$tests/$2" "$3"
  fi
  sharded score ${trials:+--trials "$trials"} $drop_missing "$@"
}

# score_system NAME: write EXP/scores/NAME.dev and .eval, normalised as $norm says.
score_system() {
  local set raw=$exp/raw-scores/$models_name out
  for set in dev eval; do
    out=$exp/scores/$1.$set
    score_sets $set $set "$raw/$set"
    [[ $norm != @(t|zt|s|as)norm ]] || score_sets "$cohort_set" $set "$raw/cohort-$set"
    [[ $norm != @(z|zt|s|as)norm ]] || score_sets $set "$cohort_set" "$raw/$set-cohort"
    case $norm in
      '' | world) single copy "$raw/$set" "$out" ;;
      tnorm) single tnorm --cohort "$raw/cohort-$set" "$raw/$set" "$out" ;;
      znorm) single znorm --cohort "$raw/$set-cohort" "$raw/$set" "$out" ;;
      snorm | asnorm)
        single snorm ${top:+--top "$top"} --z-cohort "$raw/$set-cohort" --t-cohort "$raw/cohort-$set" "$raw/$set" "$out"
        ;;
      ztnorm) # the cohort's models take their Z statistics from its other speakers
        score_sets "$cohort_set" "$cohort_set" "$raw/cohort-cohort"
        single znorm --cohort "$raw/$set-cohort" "$raw/$set" "$raw/$set.z"
        single znorm --data "$cohort_labels" --cohort "$raw/cohort-cohort" "$raw/cohort-$set" "$raw/cohort-$set.z"
        single tnorm --cohort "$raw/cohort-$set.z" "$raw/$set.z" "$out"
        ;;
    esac
  done
}

# scores_of PARTS...: set the arrays $dev and $eval to their score files.
scores_of() {
  local part
  dev=() eval=()
  for part; do dev+=("$exp/scores/$part.dev") eval+=("$exp/scores/$part.eval"); done
}

# fuse_systems NAME METHOD PARTS...: weights from dev, applied to both sets. Logistic dev scores are cross-fitted.
fuse_systems() {
  local name=$1 method=$2 dev eval out=$exp/scores/$1 fusion=$exp/models/fusion-$1.h5
  scores_of "${@:3}"
  set -- --method "$method" --costs "$costs" --key "$exp/data/dev/trials" $drop_missing
  [[ $method == min-dcf ]] || set -- "$@" --data "$exp/data/dev" --cross-fitted "$out.dev"
  single train-fusion "$@" "${dev[@]}" "$fusion"
  [[ $method == logistic ]] || single fuse "$fusion" "${dev[@]}" "$out.dev"
  single fuse "$fusion" "${eval[@]}" "$out.eval"
  single fuse --decisions "$fusion" "${eval[@]}" "$exp/decisions/$name.eval"
}

# bundle_system OUTPUT OPTIONS...: pack the system that was described last.
bundle_system() {
  local output=$1 enroller=$backend
  shift
  if [[ -z $backend && ${enrol[0]} == adapt ]]; then
    enroller=$exp/speakers/$models_name/dev
  elif [[ -z $backend ]]; then
    enroller=$exp/models/$models_name-backend.h5
    single train-backend svm --sample "$max_impostors" "${svm_options[@]}" "${impostors[@]}" "$enroller"
  fi
  [[ $norm != @(t|s|as)norm ]] || set -- "$@" --t-cohort "$items/$cohort_set"
  [[ $norm != @(z|s|as)norm ]] || set -- "$@" --z-cohort "$tests/$cohort_set"
  single bundle --replace "$@" ${top:+--top "$top"} "${chain[@]}" "$enroller" "$output"
}
