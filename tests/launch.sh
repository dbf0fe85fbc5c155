#!/usr/bin/env bash
# JOB=1:N LOG PROGRAM ARGS...: a launcher that starts far sooner than `spkv run`, for tests of many stages.
words=("${@:3}")
[[ -d ${2%/*} ]] || mkdir -p "${2%/*}"
for ((job = 1; job <= ${1#*:}; job++)); do
  OMP_NUM_THREADS=1 "${words[@]//JOB/$job}" >"${2//JOB/$job}" 2>&1 || { cat "${2//JOB/$job}" >&2 && exit 1; }
done
