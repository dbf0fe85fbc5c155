#!/usr/bin/env bash
# The thesis's comparisons, one table per figure. Shared work is done once, also with run.sh in the same --exp.
# shellcheck disable=SC2034,SC2154 source-path=SCRIPTDIR

usage="Usage: $0 --data DIR --exp DIR [--figures \"5.3 5.13\"] [OPTIONS]

  --data DIR       prepared world/, cohort/, dev/ and eval/ directories
  --figures LIST   default: all of 5.1 to 5.16, pieces, dmap, 6.3 and 6.4 (this replaces --systems)"
own_options='data figures'
here=$(cd "$(dirname "$0")" && pwd)
source "$here/../steps/common.sh"

# figure NAME: set $title and $compared.
figure() {
  local large=g$((4 * components)) small=g$((components / 2)) size=$dictionary_size
  case $1 in
    5.1) title='UBM size and T-norm' compared="ubm-gmm ubm-gmm-tnorm ubm-gmm-$large ubm-gmm-$large-tnorm" ;;
    5.2) title='Mixture of frame SVMs' compared='vector-svm vector-svm-platt' ;;
    pieces)
      title='Training recordings cut into pieces'
      compared='glds glds-pieces5 glds-pieces10 glds-target-pieces5 glds-target-pieces10'
      ;;
    5.3) title='GLDS normalisers' compared='glds glds-centred glds-sequences glds-none glds-full' ;;
    5.4) title='Centring and epsilon' compared='fsns fsms fsns-epsilon1e-6 fsns-epsilon1e-3' ;;
    5.5) title='ICD against VQ' compared='fsns fsns-vq fsns-poly5 fsns-vq-poly5' ;;
    5.6) title='Dictionary size' compared="fsns-size$((size / 10)) fsns-size$((size / 5)) fsns-size$((size / 2)) fsns" ;;
    5.7) title='Polynomial degree' compared='fsns-poly3 fsns-poly5 fsns-homogeneous5 fsns-poly7' ;;
    5.8) title='Width of the RBF kernel' compared='fsns-rho2.5 fsns fsns-rho10' ;;
    5.9) title='T-norm against extra impostors' compared='fsns-world fsns-tnorm fsns' ;;
    5.10) title='FSNS, the baselines and their fusions' compared='glds fsns ubm-gmm-tnorm glds+ubm-gmm-tnorm fsns+ubm-gmm-tnorm' ;;
    5.11) title='Normalising the product kernel' compared='product-raw product' ;;
    5.12) title='Supervector size' compared="supervector-$small supervector supervector-$large" ;;
    dmap) title='D-MAP and the kernel on supervectors' compared='supervector supervector-nodmap supervector-linear supervector-nodmap-linear' ;;
    5.13) title='Fisher parts' compared='fisher-all fisher-weights fisher fisher-variances' ;;
    5.14) title='TOP against Fisher' compared='fisher-all top-all fisher top' ;;
    5.15) title='All the sequence kernels' compared='supervector ubm-gmm-tnorm fsns fisher glds product' ;;
    5.16) title='FSNS with supervectors' compared='fsns supervector fusion' ;;
    6.3) title='Pairs of sequences and D-MAP' compared='pairs-nodmap pairs' ;;
    6.4) title='Pairs of sequences and fusions' compared='ubm-gmm-tnorm supervector pairs glds+pairs fsns+pairs' ;;
    *) bad_usage "unknown figure $1" ;;
  esac
}

parse_options "$@"
[[ -n $data ]] || bad_usage "--data is required"
: "${figures:=5.1 5.2 pieces 5.3 5.4 5.5 5.6 5.7 5.8 5.9 5.10 5.11 5.12 dmap 5.13 5.14 5.15 5.16 6.3 6.4}"
systems='' tables=()
for name in ${figures//,/ }; do
  figure "$name"
  tables+=(--table "$name: $title" "$compared")
  for system in $compared; do [[ "$systems " == *" $system "* ]] || systems+=" $system"; done
done

begin
prepare data "$data"
run_systems "${tables[@]}"
