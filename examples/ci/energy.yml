# For GitHub Actions. Copy this file to .github/workflows/, and check-energy.sh to ci/.
name: Energy

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  energy:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      # Set the repository's variable JOBWATT_WHEEL to the path or address of jobwatt's wheel.
      - run: pip install pytest "$WHEEL"
        env:
          WHEEL: ${{ vars.JOBWATT_WHEEL }}

      # A cache cannot be overwritten, so each baseline has a key of its own. The newest is restored.
      - uses: actions/cache/restore@v4
        with:
          path: energy/baseline
          key: energy-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: energy-

      - name: Compare with the baseline
        if: github.event_name == 'pull_request'
        run: ci/check-energy.sh energy pytest --jobwatt | tee -a "$GITHUB_STEP_SUMMARY"

      - name: Measure a new baseline
        if: github.event_name == 'push'
        run: ci/check-energy.sh --update energy pytest --jobwatt | tee -a "$GITHUB_STEP_SUMMARY"

      - uses: actions/cache/save@v4
        if: github.event_name == 'push'
        with:
          path: energy/baseline
          key: energy-${{ github.run_id }}-${{ github.run_attempt }}
