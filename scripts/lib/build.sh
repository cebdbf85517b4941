# shellcheck shell=bash
# Configures and builds with the tests. Sourced from the root of the repository.

# configure FOLDER [CMAKE OPTIONS...]: a new folder gets Ninja, and an existing one keeps its generator.
configure() {
    CMAKE_GENERATOR=Ninja cmake -S . -B "$1" -DSELFWATCH_TESTS=ON "${@:2}" >/dev/null
}

# compile FOLDER [CMAKE OPTIONS...]: prints only what the compiler says.
compile() {
    cmake --build "$1" -j "$(nproc)" "${@:2}" | { grep -vE '^(\[ *[0-9]+(%|/[0-9]+)\]|ninja: no work)' || true; }
}
