#!/usr/bin/env bash
# The thesis's evaluation, on NIST's discs or on any prepared data.
# shellcheck disable=SC2034,SC2154 source-path=SCRIPTDIR

usage="Usage: $0 [--sre03 DIR] --sre04 DIR --sre05 DIR --keys DIR --exp DIR [OPTIONS]
       $0 --data DIR --exp DIR [OPTIONS]

  --data DIR       prepared world/, cohort/, dev/ and eval/ directories
  --keys DIR       the 2004 and 2005 keys (openslr.org/10), and any speaker map and errata
  --train-condition C, --test-condition C   of SRE 2005 (default 1conv4w)
  --world LIST, --cohort LIST, --dev LIST   your own segments, in place of the seeded split"
own_options='data sre03 sre04 sre05 keys train-condition test-condition world cohort dev'
here=$(cd "$(dirname "$0")" && pwd)
source "$here/../steps/common.sh"

parse_options "$@"
if [[ -n $data ]]; then
  [[ -z $sre03$sre04$sre05$keys$train_condition$test_condition$world$cohort$dev ]] ||
    bad_usage "--data does not go with the options for NIST's discs"
  corpus=(data "$data")
else
  [[ -n $sre04 && -n $sre05 && -n $keys ]] || bad_usage "give --data, or --sre04, --sre05 and --keys"
  [[ $given == *\ ?(supervector_)components\ * ]] || supervector_components=2048 # as in the thesis
  corpus=(sre)
  for option in $own_options; do
    value=${option//-/_}
    [[ -z ${!value} ]] || corpus+=("--$option" "${!value}")
  done
fi

begin
prepare "${corpus[@]}"
run_systems
