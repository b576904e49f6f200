# shellcheck shell=bash disable=SC2034 # the lists are used by ./dev
# What ./dev needs, and how it gets it. Package names are Debian 12's.

build_packages=(
    cmake g++ libboost1.81-dev libcereal-dev libcli11-dev libeigen3-dev libfmt-dev libhdf5-dev
    libpugixml-dev libtomlplusplus-dev libxxhash-dev libzstd-dev ninja-build nlohmann-json3-dev
    pkg-config python3-dev
    libcairo2-dev zlib1g-dev
    libncurses-dev libpq-dev libslurm-dev libsqlite3-dev
    libcurl4-openssl-dev libdw-dev libssl-dev
)
test_packages=(
    ccache clang-19 faketime gfortran iproute2 libclang-rt-19-dev libgmock-dev libgtest-dev
    git libmpich-dev libopenmpi-dev mpich munge openmpi-bin procps python3-dev
    python3-venv slurm-client slurmctld slurmd
    chromium strace
    postgresql-15 tmux
    openssl prometheus prometheus-node-exporter
    curl jq mariadb-server slurmdbd
    dpkg-dev environment-modules file groff-base zsh
    librapidcheck-dev
    lammps lammps-examples
    golang-1.19-go # for its pprof
)
# clang-tidy 22 passes over system headers, which halves its time.
lint_packages=(clang-format-19 clang-tidy-22 git shellcheck)
stress_packages=(llvm-19) # names the functions in a sanitizer's report
trial_packages=(cpio debootstrap g++-aarch64-linux-gnu mmdebstrap qemu-system-arm)
bench_packages=(
    chromium hpcc libbenchmark-dev openmpi-bin postgresql-15 python3-dev python3-venv
    lammps lammps-examples libmpich-dev libopenmpi-dev linux-perf mpich
)

venv=build/venv

is_debian_12() {
    grep -qsx VERSION_CODENAME=bookworm /etc/os-release
}

missing_packages() {
    local package
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || echo "$package"
    done
}

# Whether these packages are here, or can be installed without asking for a password.
has_system_packages() {
    case ${JOBWATT_TOOLCHAIN:-} in
        system) true ;;
        conda) false ;;
        '') is_debian_12 && { ((EUID == 0)) || [[ -z $(missing_packages "$@") ]] || sudo -n true 2>/dev/null; } ;;
        *) echo "dev: JOBWATT_TOOLCHAIN is \"$JOBWATT_TOOLCHAIN\"; set it to system or conda" >&2 && exit 2 ;;
    esac
}

need_packages() {
    if ! is_debian_12; then
        echo "dev: this is not Debian 12; make sure that you have the like of: $*" >&2
        return
    fi
    local missing as_root=()
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]} > 0)) || return 0
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null || ! { sudo -n true 2>/dev/null || sudo -v; }; then
            echo "dev: packages are missing; ask an administrator to run:" >&2
            echo "  apt-get install ${missing[*]}" >&2
            exit 1
        fi
        as_root=(sudo)
    fi
    echo "dev: installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Only where there is none: Debian's conflicts with the Node.js of other sources.
need_npm() {
    command -v npm >/dev/null || need_packages npm
}

# The linter and the type checker of web/. A build installs what it needs in its own folder.
need_web_tools() {
    need_npm
    local stamp=web/node_modules/package-lock.installed
    ! cmp -s web/package-lock.json "$stamp" || return 0
    npm --prefix web ci --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null
    cp web/package-lock.json "$stamp"
}

# need_python REQUIREMENTS: into $venv, unless that very list is there already
need_python() {
    local stamp=$venv/${1//\//-}
    ! cmp -s "$1" "$stamp" || return 0
    [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$1"
    cp "$1" "$stamp"
}

# NVIDIA's own nvml.h, against which the tests check our declarations.
need_nvml_header() {
    [[ -z ${JOBWATT_NVML_INCLUDE_DIR:-} ]] || return 0
    if [[ -z $(find build/nvml -name nvml.h 2>/dev/null) ]]; then
        if command -v micromamba >/dev/null; then
            micromamba create --quiet --yes --prefix "$PWD/build/nvml" --channel conda-forge cuda-nvml-dev
        else
            build/venv/bin/pip install --quiet --target build/nvml nvidia-nvml-dev-cu12
        fi
    fi
    JOBWATT_NVML_INCLUDE_DIR=$(find "$PWD/build/nvml" -name nvml.h -printf %h -quit)
    export JOBWATT_NVML_INCLUDE_DIR
}

# Python names its functions for a profiler from 3.12 on, and Debian 12 has 3.11.
need_recent_python() {
    [[ -z ${JOBWATT_TEST_PYTHON:-} && ! -x build/python-3.13/bin/python3 ]] || return 0
    if command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$PWD/build/python-3.13" --channel conda-forge python=3.13
    else
        echo "dev: there is no micromamba; set JOBWATT_TEST_PYTHON to a Python 3.12 or later" >&2
    fi
}
