# Releases [tool.wheelset.matrix] when a tag is pushed. A run builds only the wheels that the index lacks.
# The wheels go to the tag's release, and their index to whl/ on the branch gh-pages.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
defaults:
  run:
    shell: bash
env:
  PROJECT: @PROJECT@
  WHEELSET: @WHEELSET@

jobs:
  plan:
    runs-on: ubuntu-24.04
    outputs:
      jobs: ${{ steps.plan.outputs.jobs }}
    steps:
      - uses: actions/checkout@v6
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: actions/setup-python@v6
        with: { python-version: "@PYTHON@" }
      - run: python -m pip install "$WHEELSET"
      - id: plan
        run: |
          if git show-ref --quiet origin/gh-pages; then git worktree add --detach "$RUNNER_TEMP/pages" origin/gh-pages; fi
          jobs=$(wheelset plan "$PROJECT" --matrix --json --missing "$RUNNER_TEMP/pages/whl" | jq -c .jobs)
          echo "jobs=$jobs" >> "$GITHUB_OUTPUT"

#if sharded
  compile:
    needs: plan
    if: needs.plan.outputs.jobs != '[]'
    name: ${{ matrix.job.name }}, shard ${{ matrix.shard }}
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(needs.plan.outputs.jobs) }}
        shard: @SHARDS@
    runs-on: >-
      ${{ fromJSON('{
      "linux-aarch64": "ubuntu-24.04-arm", "windows-x86_64": "windows-2025", "windows-aarch64": "windows-11-arm",
      "macos-aarch64": "macos-15", "macos-universal2": "macos-15", "macos-x86_64": "macos-15-intel"
      }')[matrix.job.machine] || 'ubuntu-24.04' }}
    steps:
      - uses: actions/checkout@v6
        with: { fetch-depth: 0, persist-credentials: false, submodules: recursive }
      - uses: actions/setup-python@v6
        with:
          python-version: |
            ${{ join(matrix.job.pythons, fromJSON('"\n"')) }}
            @PYTHON@
      - run: python -m pip install "$WHEELSET" uv
      - run: |
          case $RUNNER_OS in
          Linux) command -v ccache || { sudo apt-get update && sudo apt-get install -y ccache; } ;;
          macOS) brew install ccache ;;
          Windows) python -m pip install sccache ;;
          esac
      # A job may take six hours. Status 75 says that the limit was reached, and the build job does the rest.
      - run: |
          xargs bash -c 'wheelset build "$@" || [ $? = 75 ]' - "$PROJECT" \
            --shard "$SHARD" --objects "$RUNNER_TEMP/objects" --time-limit 5h30m <<< "$ARGUMENTS"
        env:
          ARGUMENTS: ${{ matrix.job.arguments }}@DEFAULT_PYTHON@
          SHARD: ${{ matrix.shard }}
      - uses: actions/upload-artifact@v7
        with:
          name: objects-${{ matrix.job.id }}-${{ strategy.job-index }}
          path: ${{ runner.temp }}/objects
          retention-days: 1
          overwrite: true

#end
  build:
#if plain
    needs: plan
    if: needs.plan.outputs.jobs != '[]'
#if sharded
    needs: [plan, compile]
    # What a failed shard has left is compiled here.
    if: ${{ !cancelled() && needs.compile.result != 'skipped' }}
#end
    name: ${{ matrix.job.name }}
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(needs.plan.outputs.jobs) }}
    runs-on: >-
      ${{ fromJSON('{
      "linux-aarch64": "ubuntu-24.04-arm", "windows-x86_64": "windows-2025", "windows-aarch64": "windows-11-arm",
      "macos-aarch64": "macos-15", "macos-universal2": "macos-15", "macos-x86_64": "macos-15-intel"
      }')[matrix.job.machine] || 'ubuntu-24.04' }}
    steps:
      - uses: actions/checkout@v6
        with: { fetch-depth: 0, persist-credentials: false, submodules: recursive }
      - uses: actions/setup-python@v6
        with:
          python-version: |
            ${{ join(matrix.job.pythons, fromJSON('"\n"')) }}
            @PYTHON@
      - run: python -m pip install "$WHEELSET" uv
#if plain
      - run: xargs wheelset build "$PROJECT" -o "$RUNNER_TEMP/dist" <<< "$ARGUMENTS"
#if sharded
      - run: |
          case $RUNNER_OS in
          Linux) command -v ccache || { sudo apt-get update && sudo apt-get install -y ccache; } ;;
          macOS) brew install ccache ;;
          Windows) python -m pip install sccache ;;
          esac
      - uses: actions/download-artifact@v8
        with:
          pattern: objects-${{ matrix.job.id }}-*
          merge-multiple: true
          path: ${{ runner.temp }}/objects
      - run: xargs wheelset build "$PROJECT" -o "$RUNNER_TEMP/dist" --objects "$RUNNER_TEMP/objects" <<< "$ARGUMENTS"
#end
        env:
          ARGUMENTS: ${{ matrix.job.arguments }}@DEFAULT_PYTHON@
      - run: wheelset check "$RUNNER_TEMP"/dist/*.whl
      - uses: actions/upload-artifact@v7
        with:
          name: wheels-${{ strategy.job-index }}
          path: ${{ runner.temp }}/dist/*.whl
          overwrite: true

  index:
    needs: [plan, build]
    # What was built is published even if another cell failed.
    if: ${{ !cancelled() && needs.build.result != 'skipped' }}
    runs-on: ubuntu-24.04
    concurrency: index
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with: { fetch-depth: 0 }
      - uses: actions/setup-python@v6
        with: { python-version: "@PYTHON@" }
      - run: python -m pip install "$WHEELSET"
      - uses: actions/download-artifact@v8
        with:
          pattern: wheels-*
          merge-multiple: true
          path: ${{ runner.temp }}/dist
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git switch gh-pages || { git switch --orphan gh-pages; touch .nojekyll; git add .nojekyll; }
          added=$(wheelset index "$RUNNER_TEMP"/dist/*.whl -o whl --skip-existing --json --metadata-dir "$RUNNER_TEMP/dist" \
            --base-url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME" |
            jq -r '.files[] | select(.action == "added") | .filename | select(endswith(".whl"))')
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          for wheel in $added; do gh release upload "$GITHUB_REF_NAME" --clobber "$RUNNER_TEMP/dist/$wheel"{,.metadata}; done
          git add whl
          git -c user.name=wheelset -c user.email=wheelset@invalid commit --allow-empty -m "Index $GITHUB_REF_NAME"
          git push origin gh-pages
