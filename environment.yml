# Everything that a build needs, for those without root: see docs/install.md.
name: jobwatt
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  # What measures
  - cereal
  - cli11
  - eigen
  - fmt
  - libboost-devel
  - nlohmann_json
  - pugixml
  - tomlplusplus
  - xxhash
  - zstd
  # The rest
  - cairo
  - hdf5
  - libcurl
  - elfutils
  - libpq
  - ncurses
  - nodejs
  - openssl
  - sqlite
  - zlib
  # What cairo.pc asks for
  - expat
  - freetype
  - glib
  - xorg-xorgproto
