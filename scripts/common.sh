# shellcheck shell=bash
# Functions that the scripts share. Source it from the repository's root.

# Installs those of the named Debian or Ubuntu packages that are missing.
install_missing() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu; assuming that you have installed: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '[${db:Status-Status}]' "$package" 2>/dev/null) != *'[installed]'* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing and there is no sudo; as root, run: apt-get install ${missing[*]}" >&2
      exit 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  # One unreachable third-party source fails the update but need not stop the installation.
  "${as_root[@]}" apt-get -q update >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -q -y -o DPkg::Lock::Timeout=300 install --no-install-recommends "${missing[@]}" >&2
}

# The project's files whose paths match an extended regular expression. An archive has no git.
sources() {
  find . -regextype posix-extended \
    -type d -regex '\./(build[^/]*|demo-output|shared|\.[^/]+)' ! -name .ci -prune -o \
    -type f -regex "\./($1)" -printf '%P\n' | sort
}

# Configures a build folder; further arguments go to CMake.
configure() {
  install_missing ninja-build libdnnl-dev libnifti2-dev libdeflate-dev zlib1g-dev libbz2-dev \
    libcli11-dev libfmt-dev nlohmann-json3-dev libeigen3-dev libopenmpi-dev openmpi-bin \
    libnanoflann-dev libstb-dev libboost-dev libgtest-dev libgmock-dev libbenchmark-dev \
    libpugixml-dev dcm2niix libgdcm-tools
  # As a variable, the generator is a default that a folder made with another one ignores.
  CMAKE_GENERATOR=Ninja cmake -S . -B "$@"
}

# For builds on the CPU that share their objects through ccache. Each must lie one folder below its
# sources, and name these in CCACHE_BASEDIR.
# shellcheck disable=SC2034
cached_options=(-DDTUNET_CUDA=OFF -DDTUNET_WERROR=ON -DCMAKE_CXX_COMPILER_LAUNCHER=ccache)

# Left alone, Clang would take the standard library of the distribution's GCC and not that of ours.
clang_library_flag() {
  echo "--gcc-install-dir=$(dirname "$("${CXX:-c++}" -print-libgcc-file-name)")"
}

# Whether a configured build folder compiles a source file on its own, as it does those that need a
# library.
compiles() {
  grep -q "\"file\": \".*/$2\"" "$1/compile_commands.json"
}

has_nvcc() {
  command -v nvcc >/dev/null || [[ -x /usr/local/cuda/bin/nvcc ]]
}
