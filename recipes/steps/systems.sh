# shellcheck shell=bash disable=SC2034,SC2086,SC2154
# The systems by name: BASE[-nap][-tnorm|-znorm|-ztnorm|-snorm|-asnorm|-world], or several joined by +.

default_systems='ubm-gmm ubm-gmm-tnorm glds fsns supervector fisher'

base_system() {
  local number=${1##*[a-z]}
  case $1 in
    ubm-gmm | ubm-gmm-g+([0-9]))
      lfcc_ubm $number
      enrol=(adapt --relevance "$relevance" "$ubm")
      return
      ;;

    glds) mfcc; glds glds ;;
    glds-@(centred|sequences|none|full)) mfcc; glds "$1" --normaliser "${1#glds-}" ;;
    glds-degree+([0-9])) mfcc; glds "$1" --degree $number ;;
    glds-?(target-)pieces+([0-9])) base_system glds; cut_into_pieces "$1" $number ;;

    fsns | fsms) mfcc; fsns "$1" "$1" icd 0 ;;
    fs[nm]s-epsilon+([0-9.e-])) mfcc; fsns "$1" "${1%%-*}" icd "${1#*epsilon}" ;;
    fsns-size+([0-9])) mfcc; fsns "$1" fsns "$1" 0 --size $number ;;
    fsns-rho+([0-9.])) mfcc; fsns "$1" fsns "$1" 0 --rho $number ;;
    fsns-residual+([0-9.])) mfcc; fsns "$1" fsns "$1" 0 --residual $number ;;
    fsns-@(cauchy|laplace)) mfcc; fsns "$1" fsns "$1" 0 --kernel "${1#fsns-}" ;;
    fsns-vq) mfcc; fsns "$1" fsns "$1" 0 --vq ;;
    fsns-means) mfcc; train_ubm "$components"; fsns "$1" fsns "$1" 0 --ubm "$ubm" ;;
    fsns-poly+([0-9])) mfcc; fsns "$1" fsns "$1" 0 --kernel poly --degree $number ;;
    fsns-vq-poly+([0-9])) mfcc; fsns "$1" fsns "$1" 0 --kernel poly --degree $number --vq ;;
    fsns-homogeneous+([0-9])) mfcc; fsns "$1" fsns "$1" 0 --kernel poly --degree $number --offset 0 ;;
    fsns-spherical+([0-9])) mfcc; fsns "$1" fsns "$1" 0 --kernel poly --degree $number --spherical ;;

    fisher) lfcc_ubm; expansion fisher fisher --ubm "$ubm" ;;
    fisher-@(weights|variances)) lfcc_ubm; expansion "$1" fisher --ubm "$ubm" --parts "${1#fisher-}" ;;
    fisher-all) lfcc_ubm; expansion "$1" fisher --ubm "$ubm" --parts weights,means,variances ;;

    supervector | supervector-linear | supervector-g+([0-9]))
      lfcc_ubm ${number:-$supervector_components}
      expansion "${1%-linear}" supervector --ubm "$ubm" --relevance "$relevance"
      [[ $1 == *-linear ]] || kernel=(--kernel rbf --rho 1)
      ;;
    supervector-nodmap | supervector-nodmap-linear)
      lfcc_ubm $supervector_components
      expansion supervector-nodmap supervector --ubm "$ubm" --relevance "$relevance" --no-dmap
      [[ $1 == *-linear ]] || kernel=(--kernel rbf)
      ;;

    product) lfcc_ubm; adapted_gmms; kernel=(--kernel product) ;;
    product-raw) lfcc_ubm; adapted_gmms; kernel=(--kernel product --no-spherical) ;;
    top | top-all)
      lfcc_ubm
      kernel=(--kernel top --ubm "$ubm" --relevance "$relevance") deployable=false
      [[ $1 == top ]] || kernel+=(--parts 'weights,means,variances')
      ;;
    vector-svm) mfcc; kernel=(--kernel frames) deployable=false ;;
    vector-svm-platt) mfcc; kernel=(--kernel frames --combine platt) deployable=false ;;

    pairs) lfcc_ubm $supervector_components; adapted_gmms; train_backend "$1" pairs --sample "$max_impostors" ;;
    pairs-nodmap) lfcc_ubm $supervector_components; adapted_gmms; train_backend "$1" pairs --sample "$max_impostors" --no-dmap ;;

    ivector) modern_system linear ivector ;;
    @(linear|mel).@(supervector|svm|fisher|fsns|gmm|ivector)) modern_system "${1%.*}" "${1#*.}" ;;
    *) bad_usage "unknown system $1; docs/recipes.md lists them" ;;
  esac
}

# cut_into_pieces NAME COUNT: enrol on pieces of each recording; the impostors are cut too, unless NAME says target.
cut_into_pieces() {
  local set
  [[ $1 != *target* ]] || impostor_items=$items
  items=$exp/vectors/glds-pieces$2 deployable=false
  for set in $sets; do
    single copy --pieces "$2" "$feats/$set" "$exp/feats/pieces$2/$set.h5"
    sharded expand "$exp/models/glds.h5" "$exp/feats/pieces$2/$set.h5" "$items/$set"
  done
}

# describe_system NAME: train all but its speaker models, and set the variables that methods.sh lists.
describe_system() {
  local base=$1
  norm='' nap='' top='' impostor_items='' kernel=(--kernel linear) enrol=(none) labels=$exp/data/world
  cohort_set=cohort cohort_labels=$exp/data/cohort
  if [[ $base == *-@(tnorm|znorm|ztnorm|snorm|asnorm|world) ]]; then norm=${base##*-} base=${base%-*}; fi
  [[ $norm != asnorm ]] || top=$asnorm_top
  models_name=$base
  if [[ $base == *-nap ]]; then nap=true base=${base%-nap}; fi
  base_system "$base"
  [[ -z $nap || $items == *-nap* ]] || bad_usage "$1: NAP applies to expansions only"
  if [[ -z $backend && ${enrol[0]} == none ]]; then
    svm "${kernel[@]}"
    models_name+=${norm:+-world}
  fi
  [[ $norm != ztnorm ]] || deployable=false
}

parts_of() {
  case $1 in
    fusion) parts='fsns supervector' ;;
    best) parts=$best_parts ;;
    *) parts=${1//+/ } ;;
  esac
}

# Score the parts that start from the features $1, and pack those of the deployed system.
build_parts() {
  local part parts
  parts_of "$deploy"
  for part in $all_parts; do
    checking=true describe_system "$part"
    [[ ${feats##*/} == "$1" ]] || continue
    describe_system "$part"
    score_system "$part"
    [[ " $parts " != *" $part "* ]] || bundle_system "$exp/models/system-$part.h5"
  done
}

can_deploy() {
  local part parts
  parts_of "$1"
  for part in $parts; do
    checking=true describe_system "$part"
    $deployable || return 1
  done
}

# Refuse wrong names before any work is done, and choose the system to deploy.
check_systems() {
  local name parts
  all_parts=''
  for name in $systems; do
    parts_of "$name"
    all_parts+=" $parts"
  done
  for name in $all_parts; do checking=true describe_system "$name"; done
  if [[ -n $deploy && $deploy != none ]]; then
    [[ " $systems " == *" $deploy "* ]] || bad_usage "--deploy $deploy is not among the systems"
    can_deploy "$deploy" || bad_usage "$deploy cannot be deployed"
  fi
  for name in best supervector $systems; do
    if [[ -z $deploy && " $systems " == *" $name "* ]] && can_deploy "$name"; then deploy=$name; fi
  done
  [[ -n $deploy ]] || echo "None of these systems can be deployed, so $exp/system.h5 is not written." >&2
  [[ -n $deploy ]] || ((stage == 6)) || deploy=none
}

# Write EXP/system.h5, calibrated on dev, and the scores that it gives as EXP/calibrated/NAME.eval.
deploy_system() {
  local part parts dev eval files=() calibration=$exp/models/calibration-$1.h5 reading="$skip_bad $allow_pipes" only=''
  parts_of "$1"
  scores_of $parts
  for part in $parts; do files+=("$exp/models/system-$part.h5"); done
  if [[ $parts != "$1" ]]; then
    calibration=$exp/models/fusion-$1.h5
  else
    single train-fusion --costs "$costs" --key "$exp/data/dev/trials" $drop_missing "${dev[@]}" "$calibration"
  fi
  [[ ! "$extract_options ${front_ends[*]}" =~ --channel[=\ ]+[0-9]+ ]] || reading+=" ${BASH_REMATCH[0]}"
  if grep -qs ^SYNTHETIC "$exp/data/prepared.txt"; then only='synthetic voices'; fi
  single bundle --replace --calibration "$calibration" "${files[@]}" "$exp/models/bundle-$1.h5"
  single calibrate ${only:+--only "$only"} $reading "$exp/models/bundle-$1.h5" "$exp/data/dev" "$exp/system.h5"
  sharded apply $reading --enroll "$exp/data/eval/enroll" --trials "$exp/data/eval/trials" "$exp/system.h5" \
    "$exp/data/eval" "$exp/raw-scores/calibrated-$1"
  single copy "$exp/raw-scores/calibrated-$1" "$exp/calibrated/$1.eval"
}

build_fusions() {
  local name parts
  for name in $systems; do
    parts_of "$name"
    if [[ $name == best ]]; then
      fuse_systems best logistic $parts
    elif [[ $parts != "$name" ]]; then
      fuse_systems "$name" min-dcf $parts
    fi
  done
}

# Print the calls that --stage skips, as `spkv begin` reads them.
skipped_stages() {
  local name checking=true planning=true
  ((stage > 1)) || return 0
  for name in $all_parts; do
    describe_system "$name"
    score_system "$name"
  done
  build_fusions
}

build_systems() {
  local name fronts=''
  for name in $all_parts; do
    last_stage=1 describe_system "$name"
    [[ "$fronts " == *" ${feats##*/} "* ]] || fronts+=" ${feats##*/}"
  done
  trap 'echo "$0: stopped; any failed stage is named above, and has a log in $exp/log" >&2' EXIT
  side_by_side build_parts $fronts # systems on different features share nothing
  trap - EXIT
  build_fusions
  [[ $deploy == none ]] || deploy_system "$deploy"
}

run_systems() {
  ((stage == 6)) || build_systems
  "$spkv" report --costs "$costs" --calibrated best $drop_missing "$@" "$exp" $systems
}
