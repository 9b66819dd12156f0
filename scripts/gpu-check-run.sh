#!/usr/bin/env bash
# Usage: gpu-check/run [RESULT_FOLDER [SCAN_PREFIX]]
# The entry point of the archive that scripts/gpu-check makes. It runs the GPU tests, the benchmarks
# and the sanitizers, keeps a log of each, and goes on when one fails or hangs.
# STEPS chooses among them, as in STEPS="tests compare". STEP_SECONDS limits each.
set -uo pipefail
pack=$(dirname "$(readlink -f "$0")")
results=${1:-gpu-check-results}
scan=${2:-}
mkdir -p "$results"
export DTUNET_TEST_FIXTURES=$pack/fixtures PYTHONPATH=$pack/python${PYTHONPATH:+:$PYTHONPATH}
export PATH=$PATH:/usr/local/cuda/bin

# Only our programs get this path; PyTorch has its own copies of the carried libraries. Its wheels
# may in turn be the machine's only cuDNN, cuBLAS and NCCL.
wheels=$(python3 -c 'import glob, site
print(*(d for s in site.getsitepackages() for d in glob.glob(s + "/nvidia/*/lib")), sep=":")')
ours=(env "LD_LIBRARY_PATH=$pack/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}:/usr/local/cuda/lib64${wheels:+:$wheels}")
limited=(timeout --kill-after 5 "${STEP_SECONDS:-420}")

# Skipped tests must not pass for a check.
"${ours[@]}" "$pack/bin/dtunet" info | tee "$results/machine.log" || exit 1
if grep -q why_no_gpu "$results/machine.log"; then exit 1; fi

run_tests() {
  "${limited[@]}" "${ours[@]}" "${@:2}" "$pack/bin/dtunet_tests" --gtest_filter="$1"
}

# Each kernel of the built-in model and of the paper's width, with our convolutions and with cuDNN's.
profile_layers() {
  local width profile
  for width in 16 32; do
    profile=("${limited[@]}" "${ours[@]}" "$pack/bin/dtunet" profile --device cuda --width "$width")
    "${profile[@]}" && "${profile[@]}" --no-own-convolutions || return
  done
}

run_step() {
  case $1 in
    hopper) run_tests 'Engines.*/cuda:FullSizeLayersOnGpu.*Wide*:Libraries.*' && profile_layers ;;
    tests) run_tests '*/cuda:*Gpu*:Program.*' ;;
    kernels)
      "${limited[@]}" "${ours[@]}" "$pack/bin/dtunet_bench" --benchmark_filter=cuda --benchmark_min_time=0.02
      ;;
    compare)
      "${limited[@]}" python3 "$pack/bench/compare.py" --device cuda ${scan:+--scan "$scan"} \
        --dtunet "${ours[*]@Q} ${pack@Q}/bin/dtunet"
      ;;
    # Running out of memory on purpose is an error to the sanitizer.
    memcheck) run_tests '*/cuda:-*MoreMemory*:*48Orientations*' compute-sanitizer --error-exitcode 1 ;;
    racecheck)
      run_tests 'Network.MatchesThePeerAtAnOdd*/cuda:Learning.ItsState*/cuda' \
        compute-sanitizer --tool racecheck --error-exitcode 1
      ;;
    *) echo "unknown step $1" && false ;;
  esac
}

status=0
for step in ${STEPS:-hopper tests kernels compare memcheck racecheck}; do
  if run_step "$step" >"$results/$step.log" 2>&1; then verdict=passed; else verdict=FAILED status=1; fi
  tail -n 12 "$results/$step.log"
  echo "== $step $verdict after $SECONDS s; the log is $results/$step.log"
done
exit $status
