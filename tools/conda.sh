# shellcheck shell=bash
# How ./dev gets a compiler and libraries without root: from conda-forge, into build/.

conda_prefix=$PWD/build/conda-forge

# Sets conda to micromamba, mamba or conda. Where there is none, Python fetches micromamba.
need_conda_program() {
    local fetched=$PWD/build/micromamba
    conda=$(type -P micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}" "$fetched/bin/micromamba" | head -n 1) || true
    [[ -z $conda ]] || return 0
    echo "dev: fetching micromamba into build/" >&2
    if ! python3 -m pip install --quiet --only-binary :all: --target build/rattler py-rattler ||
        ! PYTHONPATH=build/rattler python3 tools/get_micromamba.py "$fetched"; then
        echo "dev: cannot reach conda-forge, which has the compiler and the libraries." >&2
        echo "Put micromamba, mamba or conda on the PATH, or Python 3.10 or later with pip; none needs root." >&2
        echo "To build with this machine's own libraries instead, set JOBWATT_TOOLCHAIN=system." >&2
        exit 1
    fi
    conda=$fetched/bin/micromamba
}

# conda_install PREFIX [OPTION | PACKAGE]...
conda_install() {
    local verb=install
    [[ -d $1/conda-meta ]] || verb=create
    need_conda_program
    "$conda" $verb --quiet --yes --override-channels --channel conda-forge --prefix "$@" >&2
}

# need_conda_packages FILE...: what those environment files list, unless it is there already
need_conda_packages() {
    local file packages
    for file; do
        cmp -s "$file" "$conda_prefix/${file//\//-}" || break
        file=
    done
    [[ -n $file ]] || return 0
    echo "dev: installing the packages of $* from conda-forge into build/" >&2
    mapfile -t packages < <(sed -sn '/^dependencies:/,$s/^  - \([^ ]*\).*/\1/p' "$@")
    conda_install "$conda_prefix" "${packages[@]}"
    for file; do cp "$file" "$conda_prefix/${file//\//-}"; done
}

# use_conda [FILE...]: from here on, build with environment.yml's packages and those of these files
use_conda() {
    need_conda_packages environment.yml "$@"
    # Apart from the rest, since its srun and sbatch would hide the cluster's.
    [[ -e build/slurm/include/slurm/spank.h ]] || conda_install "$PWD/build/slurm" --no-deps slurm
    # A cluster's modules set these, and would mix their libraries in.
    unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH \
        LD_LIBRARY_PATH LD_RUN_PATH PKG_CONFIG_PATH HDF5_ROOT PYTHONPATH PYTHONHOME VIRTUAL_ENV CONDA_PREFIX
    export PATH=$conda_prefix/bin:$PATH CMAKE_PREFIX_PATH=$conda_prefix CC=gcc CXX=g++
    # Each environment has its own path in its compiler, so ccache must go by the version.
    export CCACHE_DIR=${CCACHE_DIR:-$PWD/build/ccache} CCACHE_COMPILERCHECK='%compiler% -dumpfullversion'
}
