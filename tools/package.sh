# shellcheck shell=bash
# The three files of a release, which "./dev package" makes from build/standalone.

dist=$PWD/build/dist
staging=$PWD/build/staging

make_tarball() {
    local name
    name=$(build/standalone/bin/jobwatt --version | tr ' ' -)-linux-$(uname -m)
    cmake --install build/standalone --prefix "$staging/$name" >/dev/null
    tar --create --gzip --owner=0 --group=0 --file "$dist/$name.tar.gz" --directory "$staging" "$name"
}

# The compiler's flags are those of the tarball, so ccache has every object already.
make_wheel() {
    python -m pip wheel --quiet --no-build-isolation --no-deps --wheel-dir "$staging" . \
        --config-settings build-dir=build/wheel \
        --config-settings "cmake.define.JOBWATT_STANDALONE=$PWD/build/conda-forge" \
        --config-settings "cmake.define.JOBWATT_SLURM_INCLUDE_DIR=$PWD/build/slurm/include"
    auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat --wheel-dir "$dist" "$staging"/*.whl
}

# The web pages go in as bundles, so that a build from the archive needs no npm.
make_source_archive() {
    mkdir -p "$staging/source/web/bundled"
    files | xargs -d '\n' cp --no-dereference --parents --preserve=mode --target-directory "$staging/source"
    cp build/standalone/web/{*.js,*.css,node_modules/uplot/LICENSE} "$staging/source/web/bundled"
    (cd "$staging/source" && python -c 'import sys, scikit_build_core.build as backend
backend.build_sdist(sys.argv[1])' "$dist" >/dev/null)
}

make_packages() {
    rm -rf "$dist" "$staging"
    mkdir -p "$dist" "$staging"
    make_tarball
    make_wheel
    make_source_archive
    rm -rf "$staging"
    du --human-readable build/dist/*
}
