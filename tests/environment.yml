# What "./dev test" adds to environment.yml for a user without root.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cuda-nvml-dev
  - gmock
  - gtest
  - rapidcheck
  # Programs that tests start
  - bzip2
  - curl
  - gfortran=14
  - git
  - jq
  - make
  - postgresql
  - procps-ng
  - tmux
  - xz
  - zsh
