#!/bin/sh
# Checks and measures restride on this machine's GPU and CPU. It needs no other program.
usage="usage: $0 [OPTION...]
  --report FILE      where the JSON goes (restride-report.json)
  --device SELECTOR  such as level_zero:1; by default the best that is found
  --seconds N        the most time to take (470)
  --cases PATTERN    only the speed cases that match, such as 't2d_*'
  --chains N         random chains in the conformance suite (300)
  --own-libc         uses the kit's C library even if this machine's is new enough"

case $0 in */*) kit=${0%/*} ;; *) kit=. ;; esac
kit=$(CDPATH='' cd -- "$kit" && pwd) || exit
report=restride-report.json device='' seconds=470 pattern='' chains=300 own_libc='' failures=0
while [ $# -gt 0 ]; do
    case $1,$# in
    --own-libc,*) own_libc=1 && shift && continue ;;
    --help,*) printf '%s\n' "$usage" && exit ;;
    *,1) false ;;
    --report,*) report=$2 ;;
    --device,*) device=$2 ;;
    --seconds,*) seconds=$2 && [ "$2" -gt 0 ] ;;
    --cases,*) pattern=$2 ;;
    --chains,*) chains=$2 ;;
    *) false ;;
    esac || { printf '%s\n' "$usage" >&2 && exit 2; }
    shift 2
done
: >"$report" || exit

# Programs start through a loader with a path of its own, so that the environment, and with it
# Python's, stays as it is. The machine's libraries come before the kit's spares, since its driver
# may need newer ones.
read -r loader <"$kit/spare/loader"
path=$kit/lib:$kit/lib/restride${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
launch() { "$loader" --library-path "$path" "$@"; }
loads() { complaint=$(launch --preload "$1" "$kit/bin/record" 2>&1) && [ -z "$complaint" ]; }
if [ "$own_libc" ] || ! launch "$kit/bin/restride" --version >/dev/null 2>&1 ||
    ! loads restride-cpu.so; then
    loader=$kit/spare/libc/${loader##*/} path=$kit/spare/libc:$path
fi
loads libze_loader.so.1 || path=$path:$kit/spare/level_zero
loads libze_loader.so.1 || path=$path:$kit/spare/c++
export RESTRIDE_PLUGIN_PATH="$kit/lib/restride"
unset RESTRIDE_DEVICE RESTRIDE_NUM_THREADS RESTRIDE_VERBOSE

# Prints the selector of a GPU, or with `any`, of any device that has a driver.
find_device() {
    launch "$kit/bin/restride" info 2>/dev/null | while read -r first second _; do
        case $1,$first,$second in
        *,'*',level_zero:* | *,'*',opencl:*) echo "$second" && break ;;
        any,opencl:[0-9]*) echo "$first" && break ;;
        esac
    done
}

# try_drivers KIND LIBRARY...: looks for drivers that are installed but not registered.
try_drivers() {
    kind=$1 && shift
    folders=${LD_LIBRARY_PATH:-}:/usr/local/nvidia/lib64:/usr/local/nvidia/lib:/usr/lib/wsl/lib
    folders=$folders:/opt/rocm/lib:/usr/local/lib64:/usr/local/lib:/usr/lib64:/usr/lib/$triplet:
    while [ "$folders" ]; do
        folder=${folders%%:*} folders=${folders#*:}
        for library; do
            library=$folder/$library
            [ -f "$library" ] || continue
            case $library in */libze_*) name=ZE_ENABLE_ALT_DRIVERS ;; *) name=OCL_ICD_VENDORS ;; esac
            path=$path:$folder
            device=$(export "$name=$library" && find_device "$kind")
            [ "$device" ] && export "$name=$library" && return
            path=${path%:*}
        done
    done
    return 1
}

read -r triplet <"$kit/spare/triplet"
wanted=$device
device=$(find_device gpu)
[ "$device" ] ||
    try_drivers gpu libze_intel_gpu.so.1 intel-opencl/libigdrcl.so libnvidia-opencl.so.1 libamdocl64.so ||
    { device=$(find_device any) && [ "$device" ]; } || try_drivers any libpocl.so.2
device=${wanted:-$device}

# step SECTION NAME PERCENT LIMIT COMMAND...: the step ends by that share of the whole time.
step() {
    section=$1 name=$2 until=$((seconds * $3 / 100)) limit=$4 && shift 4
    launch "$kit/bin/record" "$report" "$section" "$name" "$until" "$limit" "$@"
}

# own_step SECTION NAME PERCENT LIMIT PROGRAM ARGUMENT...
own_step() {
    section=$1 name=$2 percent=$3 limit=$4 program=$5 && shift 5
    step "$section" "$name" "$percent" "$limit" "$loader" --library-path "$path" \
        "$kit/bin/$program" "$@" || failures=$((failures + 1))
}

# cases.sh calls this for each case, with its name and the arguments of `restride bench`.
speed_case() {
    name=$1 && shift
    # shellcheck disable=SC2254,SC2317 # it is a pattern; cases.sh reaches this
    case $threads,$name in
    ,${pattern:-*}) own_step speed "$name" 60 30 restride bench "$@" --device "$device" --time 0.2 --json ;;
    ,*) ;;
    *,${pattern:-t2d_f32_4096} | *,${pattern:-crop_f32} | *,${pattern:-embedding_f32} | *,${pattern:-normalise})
        own_step cpu "$name, $threads threads" 72 10 restride bench "$@" --device cpu --time 0.2 --json
        ;;
    esac
}

own_step machine devices 100 60 restride info --json
threads=
if [ "$device" ]; then
    own_step conformance "$device" 30 "$seconds" conformance --device "$device" --chains "$chains"
    # shellcheck source=/dev/null
    . "$kit/cases.sh"
else
    echo "No Level Zero or OpenCL device was found. The report's list of plugins says why."
    failures=$((failures + 1))
fi

cores=$(launch "$kit/bin/restride" info --json | while read -r key value; do
    [ "$key" != '"threads":' ] || echo "${value%,}"
done)
threads=1
while :; do
    export RESTRIDE_NUM_THREADS=$threads
    # shellcheck source=/dev/null
    . "$kit/cases.sh"
    [ "$threads" -lt "${cores:-1}" ] || break
    threads=$((threads * 2 < cores ? threads * 2 : cores))
done

# It is a peer, so its absence or failure is no failure of the kit.
[ -z "$device" ] || step pytorch 'eager, then compiled' 100 "$seconds" python3 -B "$kit/time_torch.py" "$report"
echo "$failures steps failed. The report is $report"
[ "$failures" = 0 ]
