# Sourced by .ci/targets. Finds the tools it needs, or installs them in $cache.
# shellcheck shell=bash disable=SC2154

# conda_install FOLDER PACKAGE WHAT_TO_DO_WITHOUT_MICROMAMBA
conda_install() {
    if ! command -v micromamba >/dev/null; then
        echo "error: $2 is missing: $3, or install micromamba" >&2
        exit 1
    fi
    echo "install: $2"
    rm -rf "$1"
    micromamba create --quiet --yes --root-prefix "$cache/conda" --prefix "$1" \
        --override-channels --channel conda-forge "$2" >/dev/null
}

# A copy of the toolchain that has the standard library's source, if rustup can't add targets.
toolchain_with_source=

# install_targets TARGET...
install_targets() {
    rustup --quiet target add "$@" && return

    echo "rustup can't add the targets, so their standard libraries are built from source"
    local version sysroot
    version=$(rustc --version | cut -d ' ' -f 2)
    sysroot=$(rustc --print sysroot)
    toolchain_with_source=$cache/rust-src-$version
    [[ -e $toolchain_with_source/installed ]] && return
    conda_install "$toolchain_with_source" "rust-src=$version" "add the targets $*"
    cp -R "$sysroot/bin" "$sysroot/lib" "$toolchain_with_source"
    touch "$toolchain_with_source/installed"
}

# cargo_for TARGET SUBCOMMAND [ARGUMENT...]
cargo_for() {
    if [[ -z $toolchain_with_source || $1 == "$host" ]]; then
        cargo "${@:2}"
    else
        local libraries=core,alloc
        [[ $1 == "$wasm" ]] && libraries=std,panic_abort
        PATH=$toolchain_with_source/bin:$PATH RUSTC_BOOTSTRAP=1 \
            cargo "$2" -Zbuild-std=$libraries "${@:3}"
    fi
}

# Unpacks Debian's packages, because installing them can remove a newer qemu-utils.
install_qemu() {
    local folder=$cache/qemu
    PATH=$PATH:$folder/bin
    command -v qemu-system-arm >/dev/null && return
    if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
        echo "error: qemu-system-arm is missing: install it with your package manager" >&2
        exit 1
    fi

    echo "install: qemu-system-arm"
    mkdir -p "$folder/bin" "$folder/packages/partial"
    apt-get -qq update
    apt-get -qq install --download-only --no-install-recommends \
        -o Dir::Cache::archives="$folder/packages" qemu-system-arm >/dev/null
    for package in "$folder"/packages/*.deb; do
        dpkg --extract "$package" "$folder"
    done
    cat >"$folder/bin/qemu-system-arm" <<'WRAPPER'
#!/bin/sh
root=$(dirname "$0")/..
libraries=$(printf %s: "$root"/usr/lib/*-linux-gnu "$root"/lib/*-linux-gnu)
LD_LIBRARY_PATH=${libraries%:} exec "$root/usr/bin/qemu-system-arm" "$@"
WRAPPER
    chmod +x "$folder/bin/qemu-system-arm"
}

install_oldest_rust() {
    if oldest_sysroot=$(RUSTUP_AUTO_INSTALL=0 rustc "+$oldest_rust" --print sysroot 2>/dev/null); then
        return
    fi
    oldest_sysroot=$cache/rust-$oldest_rust
    [[ -e $oldest_sysroot/installed ]] && return
    conda_install "$oldest_sysroot" "rust=$oldest_rust" "run 'rustup toolchain install $oldest_rust'"
    touch "$oldest_sysroot/installed"
}

oldest_cargo() {
    PATH=$oldest_sysroot/bin:$PATH cargo "$@"
}
