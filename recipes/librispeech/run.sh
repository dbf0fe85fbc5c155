#!/usr/bin/env bash
# LibriSpeech: train on the train-* subsets; cross-chapter trials on dev-clean and test-clean.
# shellcheck disable=SC2154 source-path=SCRIPTDIR

usage="Usage: $0 --corpus DIR --exp DIR [OPTIONS]

  --corpus DIR     the official tree, with SPEAKERS.TXT"
own_options='corpus'
here=$(cd "$(dirname "$0")" && pwd)
source "$here/../steps/common.sh"

parse_options "$@"
[[ -n $corpus ]] || bad_usage "--corpus is required"
begin
prepare librispeech "$corpus"
run_systems
