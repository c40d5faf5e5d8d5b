name: shim
description: Runs a CUDA, HIP, SYCL or C++ build under the shim, and keeps its cache between runs.
branding: {icon: zap, color: green}

inputs:
  run:
    description: The build, as a bash script.
    required: true
  working-directory:
    description: Where it runs.
    default: .
  key:
    description: Tells this job's cache from the others'. Give each job of a matrix its own.
    default: ${{ github.job }}
  max-size:
    description: The cache's size limit.
    default: 2GB
  save:
    description: false leaves the saved cache as it is.
    default: "true"

runs:
  using: composite
  steps:
    - id: install
      name: Install the shim
      shell: bash
      env:
        MAX_SIZE: ${{ inputs.max-size }}
        KEY: ${{ inputs.key }}
      # Only the shim's programs go on PATH, so the build keeps its own python and pip.
      # GitHub takes no comma in a key, and at most 512 characters.
      run: |
        home=$RUNNER_TEMP/shim
        python3 -m venv "$home/venv"
        "$home/venv/bin/pip" install --quiet "${GITHUB_ACTION_PATH}[all]"
        mkdir -p "$home/bin" "$home/cache"
        ln -sf "$home"/venv/bin/shim* "$home/bin"
        echo "$home/bin" >> "$GITHUB_PATH"
        printf '%s\n' "SHIM_CACHE_DIR=$home/cache" "SHIM_CACHE_MAX_SIZE=$MAX_SIZE" >> "$GITHUB_ENV"
        if [[ $KEY == *[,$'\n']* || ${#KEY} -gt 400 ]]; then KEY=$(printf %s "$KEY" | sha256sum | cut -c1-40); fi
        printf '%s\n' "key=$KEY" "cache=$home/cache" "started=$(date +%s)" >> "$GITHUB_OUTPUT"

    - id: restore
      name: Restore its cache
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.install.outputs.cache }}
        key: shim-${{ runner.arch }}-${{ steps.install.outputs.key }}--${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: shim-${{ runner.arch }}-${{ steps.install.outputs.key }}--

    - id: build
      name: Build
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SHIM_ACTION_SCRIPT: ${{ inputs.run }}
      run: shim run -- bash -eo pipefail -c "$SHIM_ACTION_SCRIPT"

    - name: Write the summary, and trim the cache
      if: ${{ !cancelled() && steps.install.outcome == 'success' }}
      shell: bash
      env:
        STARTED: ${{ steps.install.outputs.started }}
        OUTCOME: ${{ steps.build.outcome }}
      # From /, the report covers every folder. A build that failed or compiled nothing has not used all that the next needs.
      run: |
        shim warm stop
        if (cd / && shim report --markdown --since "$STARTED") >> "$GITHUB_STEP_SUMMARY" && [ "$OUTCOME" = success ]; then
          shim cache trim --since "$STARTED"
        fi

    - name: Save the cache
      if: ${{ !cancelled() && steps.restore.outcome == 'success' && inputs.save == 'true' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.install.outputs.cache }}
        key: ${{ steps.restore.outputs.cache-primary-key }}
