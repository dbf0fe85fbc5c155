#!/usr/bin/env bash
# VoxCeleb: evaluate on a trial list, and train on the speakers outside it.
# shellcheck disable=SC2154 source-path=SCRIPTDIR

usage="Usage: $0 --corpus DIR --trials LIST --exp DIR [OPTIONS]

  --corpus DIR     holds speaker/video/utterance.wav at any depth
  --trials LIST    lines \`1 file file\` and \`0 file file\`, such as veri_test2.txt
  --meta FILE      vox1_meta.csv, for the speakers' sexes"
own_options='corpus trials meta'
here=$(cd "$(dirname "$0")" && pwd)
source "$here/../steps/common.sh"

parse_options "$@"
[[ -n $corpus && -n $trials ]] || bad_usage "--corpus and --trials are required"
begin
prepare voxceleb --trials "$trials" ${meta:+--meta "$meta"} "$corpus"
run_systems
