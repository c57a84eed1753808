name: CI
on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # Ubuntu forbids the user namespace in which the remote learner's test runs.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: >-
          curl --fail --location --output "$RUNNER_TEMP/rayjobs.yaml"
          https://raw.githubusercontent.com/ray-project/kuberay/v1.6.0/ray-operator/config/crd/bases/ray.io_rayjobs.yaml
      - run: KUBERAY_CRD="$RUNNER_TEMP/rayjobs.yaml" .ci/run
