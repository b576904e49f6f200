# The compiler and every library, for building without root and for the packages that stand alone.
# ./dev makes this environment in build/conda-forge. See docs/contributing/building.md.
name: jobwatt
channels:
  - conda-forge
  - nodefaults
dependencies:
  - binutils
  - gcc=14
  - gxx=14
  - sysroot_linux-64=2.28 # the oldest glibc that the packages run on, which is RHEL 8's
  - ccache
  - cmake
  - ninja
  - pkg-config
  - python=3.13
  # What measures
  - cereal
  - cli11
  - eigen
  - fmt
  - libboost-devel
  - libiconv
  - nlohmann_json
  - pugixml
  - tomlplusplus
  - xxhash
  - zstd
  # The rest
  - cairo
  - elfutils
  - hdf5=1.14.*=nompi* # HDF5 2 needs Amazon's S3 libraries
  - libcurl<8.21 # later builds need ICU, which is 35 MB
  - libpq
  - libsqlite=3.*=*_10* # the builds that are numbered from 100 do without ICU
  - ncurses
  - nodejs
  - openssl
  - zlib
  # What cairo.pc and libdw.pc ask for
  - expat
  - freetype
  - glib
  - liblzma-devel
  - xorg-xorgproto
  # What makes the packages
  - auditwheel
  - font-ttf-dejavu-sans-mono # it also has DejaVu Sans
  - patchelf
  - pip
  - scikit-build-core
