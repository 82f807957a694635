# Finds the tools that the tests need, or installs them from conda-forge into `.tools`.
# To be sourced, in the project's root.

tools=$PWD/.tools

# install NAME WHAT_TO_DO_BY_HAND PACKAGE...
install_tool() {
    prefix=$tools/$1 by_hand=$2
    shift 2
    [ -e "$prefix/.complete" ] && return
    for installer in micromamba mamba conda; do
        command -v "$installer" >/dev/null || continue
        echo "Installing $* into $prefix" >&2
        rm -rf "$prefix"
        "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
        touch "$prefix/.complete"
        return
    done
    echo "error: $by_hand, or install micromamba, mamba or conda and run this again." >&2
    exit 2
}

need_mongod() {
    command -v mongod >/dev/null && return
    install_tool mongodb 'Put `mongod` 7.0 or later on the PATH' mongodb=8.0
    PATH=$PATH:$tools/mongodb/bin
}

# Sets GUEST_RUSTC to a compiler that has the target.
need_wasm32() {
    export GUEST_RUSTC=rustc
    [ -d "$(rustc --print target-libdir --target wasm32-unknown-unknown)" ] && return
    install_tool rust-wasm 'Run `rustup target add wasm32-unknown-unknown`' \
        rust=1.96 rust-std-wasm32-unknown-unknown=1.96
    GUEST_RUSTC=$tools/rust-wasm/bin/rustc
}
