# shellcheck shell=bash disable=SC2034,SC2086,SC2154
best_parts=best1
