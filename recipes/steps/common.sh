# shellcheck shell=bash disable=SC2034,SC2086,SC2154 source-path=SCRIPTDIR
# Options, settings and job launching for every recipe. The recipe sets $here (its folder), $usage, and
# $own_options (the names of its further options, each of which takes a value).

set -euo pipefail
shopt -s extglob

die() {
  echo "$0: $*" >&2
  exit 1
}

bad_usage() {
  printf '%s: %s\n%s\n' "$0" "$*" "Try --help." >&2
  exit 2
}

# Left alone, bash goes on after Ctrl-C if the command that it waits for ends normally, as one about to finish does.
# A subshell does not inherit the trap.
stop_at_ctrl_c() { trap 'trap - INT; kill -INT $$; exit 130' INT; }
stop_at_ctrl_c

common_usage='
  --exp DIR        where everything is written; a rerun keeps finished work
  --systems NAMES  default: "ubm-gmm ubm-gmm-tnorm glds fsns supervector fisher"
  --gender G       f, m or all
  --config FILE    lines name=value that override conf/settings.conf
  --deploy NAME    the system to pack into EXP/system.h5, or none
  --nj N           jobs per stage (default 1)
  --cmd CMD        launcher: "spkv run" (default), "spkv run --slurm ...", run.pl, queue.pl or slurm.pl
  --stage N        skip the stages before N: 0 data, 1 features, 2 background models, 3 vectors,
                   4 speaker models, 5 scores, 6 results
  --skip-bad       go on without unusable recordings, and count the trials that this drops
  --allow-pipes    run the commands in wav.scp'

# read_settings FILE: the file is data, not shell. Only the first file may introduce names.
read_settings() {
  local line name value number=0 known=${setting_names-}
  [[ -f $1 || -p $1 ]] || die "$1: no such file"
  while IFS= read -r line || [[ -n $line ]]; do
    number=$((number + 1))
    line=${line#$'\xef\xbb\xbf'}
    line=${line%%#*}
    [[ $line =~ [^[:space:]] ]] || continue
    [[ $line =~ ^[[:space:]]*([a-z0-9_]+)[[:space:]]*=[[:space:]]*(.*[^[:space:]])?[[:space:]]*$ ]] ||
      die "$1:$number: expected name=value"
    name=${BASH_REMATCH[1]} value=${BASH_REMATCH[2]//[\"\']/}
    [[ -z $known || $known == *" $name "* ]] || die "$1:$number: unknown setting $name; there are:$known"
    printf -v "$name" %s "$value"
    given+=" $name "
    [[ -n $known ]] || setting_names="${setting_names- }$name "
  done <"$1"
}

parse_options() {
  local name
  exp='' systems=$default_systems gender='' config='' deploy='' nj=1 cmd='spkv run' stage=0
  skip_bad='' drop_missing='' allow_pipes=''
  for name in $own_options; do printf -v "${name//-/_}" ''; done
  while (($#)); do
    [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
    name=${1#--}
    case $1 in
      -h | --help) echo "$usage$common_usage" && exit 0 ;;
      --skip-bad) skip_bad=--skip-bad drop_missing=--drop-missing ;;
      --allow-pipes) allow_pipes=--allow-pipes ;;
      *)
        [[ $1 =~ ^--[a-z0-9-]+$ && " exp systems gender config deploy nj cmd stage ${own_options} " == *" $name "* ]] ||
          bad_usage "unknown option $1"
        (($# > 1)) || bad_usage "$1 needs a value"
        printf -v "${name//-/_}" %s "$2"
        shift
        ;;
    esac
    shift
  done
  [[ -n $exp ]] || bad_usage "--exp is required"
  [[ $exp != *JOB* ]] || bad_usage "--exp may not contain JOB, which launchers replace with the job's number"
  [[ $exp != -* ]] || exp=./$exp
  [[ $nj =~ ^[1-9][0-9]*$ ]] || bad_usage "--nj takes a positive whole number"
  [[ $stage =~ ^[0-6]$ ]] || bad_usage "--stage takes a number from 0 to 6"
  [[ $systems =~ ^[a-z0-9.+,[:space:]-]+$ ]] || bad_usage "--systems takes names such as \"$default_systems\""
  systems=${systems//,/ }
  unset setting_names
  given='' # the names that the last file sets
  read_settings "$steps/../nist05/conf/settings.conf"
  read_settings "$here/conf/settings.conf"
  given=''
  [[ -z $config ]] || read_settings "$config"
  for name in components ubm_iterations dictionary_size training_jobs; do # the shell computes with these
    [[ ${!name} =~ ^[1-9][0-9]*$ ]] || die "$config: $name takes a positive whole number"
  done
}

# Find spkv, check the system names, and take the experiment's lock.
begin() {
  local name
  spkv=${SPKV:-$steps/../../.venv/bin/spkv}
  [[ -x $spkv ]] || spkv=$(command -v spkv) || die "spkv is not installed; run make in the checkout, or set SPKV"
  spkv=$(cd "$(dirname "$spkv")" && pwd)/$(basename "$spkv")
  read -r -a launcher <<<"$cmd"
  [[ ${launcher[0]-spkv} != spkv ]] || launcher[0]=$spkv
  check_systems
  mkdir -p "$exp"
  exec 9>>"$exp/.lock"
  "$spkv" lock ${config:+--config "$config"} 9 "$exp"
}

# Record the settings, once the skipped stages are known to agree with them.
record_settings() {
  local name text flags=(--flags "$skip_bad")
  text=$(for name in $setting_names; do echo "$name=${!name}"; done)
  ((stage < 6)) || flags=()
  skipped_stages | "$spkv" begin ${config:+--config "$config"} ${flags[@]+"${flags[@]}"} --deploy "$deploy" "$text" "$exp"
}

# prepare CORPUS ARGS...: write EXP/data and check it.
prepare() {
  if ((stage > 0)); then
    record_settings
    return
  fi
  [[ $1 != data ]] || "$spkv" validate $skip_bad $allow_pipes "$2"
  "$spkv" prepare "$@" ${gender:+--gender "$gender"} "$exp/data"
  record_settings
  [[ $1 == data && -z $gender ]] || "$spkv" validate $skip_bad $allow_pipes "$exp/data"
}

# wanted STAGE: is it between --stage and $last_stage?
wanted() {
  local number
  case $1 in
    extract) number=1 ;;
    train-ubm | icd | train-expansion) number=2 ;;
    expand | train-transform | transform) number=3 ;;
    adapt | train-svm | train-backend) number=4 ;;
    *) number=5 ;;
  esac
  ((stage <= number && number <= last_stage))
}

# claim JOBS OUTPUT: succeed the first time that an output is asked for, however many systems need it.
claim() {
  local shard
  [[ -z $checking && $launched != *"<$2>"* ]] || return 1
  launched+="<$2>"
  for shard in "$2"/.+([0-9])-of-+([0-9]).h5.done; do # notes of the shards from a run with another --nj
    shard=${shard##*/.} shard=${shard%.done}
    [[ $shard == *-of-$1.h5 ]] || rm -f "$2/$shard" "$2/$shard.skipped" "$2/.$shard.done"
  done
}

# launch JOBS STAGE ARGS... OUTPUT
launch() {
  local jobs=$1 output=${*: -1} name
  name=${output#"$exp"/}
  [[ -z $planning ]] || wanted "$2" || printf '%s\0' "${@:2}" ''
  wanted "$2" && claim "$jobs" "$output" || return 0
  printf '%5ss  %-16s %s\n' "$SECONDS" "$2" "$name" >&2
  "${launcher[@]}" "JOB=1:$jobs" "$exp/log/${name//\//.}.JOB.log" "$spkv" "$2" --resume "${@:3}"
}
launched='' checking='' planning='' last_stage=5

# side_by_side FUNCTION ARGUMENT...: one call for each argument. If the run may use the whole machine, the calls
# overlap, which fills the time that a stage leaves CPUs idle. Unlike &, a pipeline lets Ctrl-C reach them all.
side_by_side() {
  stop_at_ctrl_c
  if (($# == 2)); then
    "$1" "$2"
  elif [[ $cmd == 'spkv run' && -z ${OMP_NUM_THREADS-} ]]; then
    side_by_side "$1" "$2" | side_by_side "$1" "${@:3}"
  else
    "$1" "$2"
    side_by_side "$1" "${@:3}"
  fi
}

single() { launch 1 "$@"; }

sharded() { launch "$nj" "$1" --job "JOB/$nj" "${@:2}"; }

# Sums change in their last digits with the number of jobs, so for training that number is a setting.
accumulate() { nj=$training_jobs sharded "$@"; }

steps=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
source "$steps/methods.sh"
source "$steps/systems.sh"
source "$steps/best.sh"
