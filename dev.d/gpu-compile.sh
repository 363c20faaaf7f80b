#!/usr/bin/env bash
# Compiles every GPU kernel with today's Intel compiler for its newest GPUs, and fails on a spill.
# usage: ./dev gpu compile [DEVICE...]    in ocloc's names. OCLOC names a compiler that you have.
source "$(dirname "$0")/common.bash"

# Unpacks the compiler of Debian's unstable suite, with its own libc. Nothing is installed.
fetch_compiler() {
    need_packages debian-archive-keyring
    say "Fetching Intel's compiler from Debian's unstable suite"
    rm -rf "$home"
    mkdir -p "$home"/{lists,cache/archives}/partial
    touch "$home/status"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
        "http://deb.debian.org/debian unstable main" >"$home/sources.list"
    local package apt=(apt-get -o "Dir::State::lists=$home/lists" -o "Dir::Cache=$home/cache"
        -o "Dir::State::status=$home/status" -o "Dir::Etc::sourcelist=$home/sources.list"
        -o Dir::Etc::sourceparts=/nonexistent -o Debug::NoLocking=true)
    quietly "$home/apt.log" "${apt[@]}" update --error-on=any
    quietly "$home/apt.log" "${apt[@]}" install -y --download-only --no-install-recommends \
        intel-ocloc libigc2 libigdfcl2
    for package in "$home"/cache/archives/*.deb; do
        dpkg-deb -x "$package" "$home/root"
    done
    rm -rf "$home"/{cache,lists}
    local libraries=$home/root/usr/lib/x86_64-linux-gnu programs=("$home"/root/usr/bin/ocloc*)
    printf '#!/usr/bin/env bash\nexec %q --library-path %q %q "$@"\n' \
        "$libraries/ld-linux-x86-64.so.2" "$libraries" "${programs[-1]}" >"$home/ocloc"
    chmod +x "$home/ocloc"
}

home=$builds/intel-compiler
[[ -n ${OCLOC:-} || -x $home/ocloc ]] || fetch_compiler
export OCLOC=${OCLOC:-$home/ocloc}

configure_default
make_in default backends/gpu/embedded.c
say "ocloc $("$OCLOC" --version)"
tests/gpu/listings.sh "${*:-pvc bmg lnl-m ptl-h}" "$builds"/default/backends/gpu/*.spv
