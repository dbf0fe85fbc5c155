#!/usr/bin/env bash
# Your own recordings. The split into speaker-disjoint sets and the trials are made for you.
# shellcheck disable=SC2154 source-path=SCRIPTDIR

usage="Usage: $0 --audio DIR --exp DIR [OPTIONS]

  --audio DIR      speaker/session/audio or speaker/audio, or one Kaldi data directory"
own_options='audio'
here=$(cd "$(dirname "$0")" && pwd)
source "$here/../steps/common.sh"

parse_options "$@"
[[ -n $audio ]] || bad_usage "--audio is required"
begin
prepare custom "$audio"
run_systems
