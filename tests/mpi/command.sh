#!/usr/bin/env bash
# restride-mpi writes the very bytes that restride does, and leaves nothing behind when it fails.
source "${abs_top_srcdir:?}/tests/mpi/common.bash"
build=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# npy FILE DESCR FORTRAN_ORDER SHAPE: the data comes from standard input.
npy() {
    printf '\x93NUMPY\x01\x00\x76\x00%-117s\n' "{'descr': $2, 'fortran_order': $3, 'shape': ($4)}" >"$1"
    cat >>"$1"
}
distinct() {
    seq 1000000 1100000 | head -c "$1" || true
}
distinct 80080 | npy x.npy "'<f8'" False '7, 11, 130'
distinct 6006 | npy 'f:1.npy' "[('a', '>i2'), ('b', '|S4')]" True '1, 13, 77'
printf '\x06\x00\xfe\x03\x03\x01' | npy i.npy "'|i1'" True '2, 3'
npy empty.npy "'<i4'" False '0, 5' </dev/null

# same PROCESSES EXPRESSION INPUT...: for two outputs.
same() {
    "$build/bin/restride" run "${@:2}" -o want1.npy -o want2.npy
    "$build/tests/with-mpi" "$1" "$build/bin/restride-mpi" run "${@:2}" -o got1.npy -o got2.npy
    cmp want1.npy got1.npy
    cmp want2.npy got2.npy
}
same 3 'pad(x, 2, mode="reflect")[::-2].T, take(x, i, axis=0).reshape(-1, 143)' x=x.npy i=i.npy
same 2 'x[roll(i, 1)], x[0, concatenate((i[1], i[0]))[i[:, 2]]]' x=x.npy i=i.npy
same 4 'roll(f, 5), f[0, 3, 4]' f=f:1.npy
same 2 'e.T, pad(e, 1, constant_values=7)' e=empty.npy

same 3 '(x.T * k).astype("float32"), x[i[0] % 2 + 1] - x[:3]' x=x.npy i=i.npy k=-0.5

# Raw files, Fortran order, and arrays among others in their files.
"$build/bin/restride" run 'x, x.T' x=x.npy -o in.h5:/group/x -o in.safetensors:t
inputs=(h=in.h5:/group/x s=in.safetensors:t 'r=x.npy:>i4[10,9,8]:order=F:offset=4' --order F)
"$build/bin/restride" run 'h[::-1], s[1:], r.T[2:]' "${inputs[@]}" -o want.raw -o want.npy -o want.bin
"$build/tests/with-mpi" 3 "$build/bin/restride-mpi" run 'h[::-1], s[1:], r.T[2:]' "${inputs[@]}" \
    -o got.raw -o got.npy -o got.bin
for extension in raw npy bin; do
    cmp {want,got}.$extension
done
"$build/tests/with-mpi" 2 "$build/bin/restride-mpi" run 'h.T, s.T' "${inputs[@]::2}" \
    -o in.h5:/new -o in.safetensors:new
"$build/bin/restride" run 'a.T, b, c, d.T' a=in.h5:/new b=in.h5:/group/x c=in.safetensors:new \
    d=in.safetensors:t -o a.npy -o b.npy -o c.npy -o d.npy
"$build/bin/restride" run x x=x.npy -o want1.npy
for name in a b c d; do
    cmp want1.npy $name.npy
done

# Open MPI's shared windows would fail on process 0 alone here, and leave the others waiting.
distinct 800000 | npy large.npy "'<f4'" False '500, 400'
OMPI_MCA_osc_sm_backing_directory=/absent same 2 'x.T, x' x=large.npy

# An output may be an input.
"$build/bin/restride" run x.T x=x.npy -o want1.npy
"$build/tests/with-mpi" 2 "$build/bin/restride-mpi" run x.T x=x.npy -o x.npy
cmp want1.npy x.npy

# What follows the array in its file stays, and so do the file's rights.
cat x.npy i.npy >two.npy
chmod 640 two.npy
"$build/tests/with-mpi" 2 "$build/bin/restride-mpi" run 'x[::-1]' x=two.npy -o two.npy
"$build/bin/restride" run 'x[::-1]' x=x.npy -o want1.npy
cat want1.npy i.npy | cmp - two.npy
[[ $(stat -c %a two.npy) == 640 ]]

files() {
    ls -A && cksum ./*.*
}

# fails STATUS MESSAGE ARGUMENT...: says it once, and changes no file.
fails() {
    local before said status=0
    before=$(files)
    said=$("$build/tests/with-mpi" 2 "$build/bin/restride-mpi" "${@:3}" 2>&1) || status=$?
    if [[ $status != "$1" || $(grep -c "restride-mpi: .*$2" <<<"$said") != 1 ||
        $(files) != "$before" ]]; then
        echo "${*:3}: status $status, and: $said"
        exit 1
    fi
}
head -c 5000 x.npy >short.npy
fails 1 short.npy run x x=short.npy -o got1.npy
fails 1 'index 6' run 'take(f, i, axis=0)' f=f:1.npy i=i.npy -o got1.npy
fails 1 assignments run 'at(x)[1:].add(x[:-1])' x=x.npy -o got1.npy
fails 1 'No space' run 'broadcast_to(i[0, 0], (9223372036854775800,))' i=i.npy -o got1.npy
fails 1 'missing/out.npy' run 'x, x' x=x.npy -o got1.npy -o missing/out.npy
fails 1 'are free' run 'tile(x, 10000000000)' x=x.npy -o got1.npy
fails 1 'one run of bytes' run x x=x.npy -o got.npz
"$build/bin/restride" run x x=x.npy -o in.npz
fails 1 'one run of bytes' run x x=in.npz -o got1.npy
fails 2 'needs -o' run x x=x.npy

# What happens once the files are open. Only the last process misses the end of the input.
export PRELOAD=$build/tests/mpi/.libs/libinterlude.so
mkdir apart
cp x.npy apart
INTERLUDE='ls .restride-* && truncate -s -100 apart/x.npy' \
    fails 1 apart/x.npy run x.T x=apart/x.npy -o got1.npy
before=$(files)
# shellcheck disable=SC2016
INTERLUDE='ls .restride-* && touch apart/stopped && kill -TERM $PPID' "$build/tests/with-mpi" 2 \
    "$build/bin/restride-mpi" run x.T x=x.npy -o got1.npy && exit 1
[[ -e apart/stopped && $(files) == "$before" ]]
