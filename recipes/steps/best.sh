# shellcheck shell=bash disable=SC2034,SC2086,SC2154
# Beyond the thesis: systems named FRONT.KIND, of which `best` fuses those in $best_parts.
# Here "world" is the world and cohort with distorted copies, and "cohort" is two recordings of each of
# their speakers at five speeds, each speed counting as another voice.

# augmented_features FRONT
augmented_features() {
  local set setting=${1}_front_end
  local options="${!setting} $extract_options $skip_bad $allow_pipes"
  labels=$exp/data/background cohort_labels=$exp/data/background
  if [[ (-z $checking || -n $planning) && -z ${subsets_made-} ]]; then
    "$spkv" prepare subset --most "$best_recordings" "$exp/data/world" "$exp/data/cohort" "$labels"
    "$spkv" prepare subset --most "$best_voices" --per-speaker 2 "$labels" "$exp/data/voices"
    subsets_made=true
  fi
  use_features "$1"
  extract "$labels" "$feats/world" $options --augment "$best_copies"
  extract "$exp/data/voices" "$feats/cohort" $options ${best_speeds:+--speeds "${best_speeds// /}"}
  for set in dev eval; do extract "$exp/data/$set" "$feats/$set" $options; done
}

# What trains on the world must not meet its recordings again in the cohort, so only their other speeds stay.
other_voices() {
  cohort_set=${best_speeds:+speeds}
  [[ -n $best_speeds || ${norm:-world} == world ]] || bad_usage "$models_name-$norm needs the setting best_speeds"
  [[ -z $best_speeds ]] || single copy --without "$exp/data/voices/utt2spk" "$items/cohort" "$items/speeds"
}

# modern_system FRONT KIND
modern_system() {
  local nap_options="--rank $best_nap_rank --unit-length" ubm_set=cohort
  augmented_features "$1"
  [[ $2 == fsns ]] || train_ubm "$best_components" --floor 0.1
  case $2 in
    supervector | svm) expansion "$1.supervector" supervector --ubm "$ubm" --relevance "$best_relevance" ;;
    fisher) expansion "$1.fisher" fisher --ubm "$ubm" ;;
    fsns) fsns "$1.fsns" fsns "$1" 0 ;;
    gmm) enrol=(adapt --relevance "$best_relevance" "$ubm") ;;
    ivector)
      expansion "$1.ivector" ivector --ubm "$ubm" --rank "$ivector_rank" --shrink
      transform "$models_name-wccn" wccn --unit-length
      other_voices
      train_backend "$models_name" plda --smoothing 0.2 ${cohort_set:+"$items/$cohort_set"}
      ;;
  esac
  [[ $2 != svm ]] || other_voices
  [[ $2 != @(supervector|fisher|fsns) ]] || backend=cosine
}
