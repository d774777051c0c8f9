name: Set up fatlink
description: Installs fatlink, which builds HIP and CUDA code faster, and keeps its cache between runs.

inputs:
  key:
    description: Keeps apart the caches of a job's variants, such as the entries of a matrix.
    default: ""
  max-size:
    description: The bound of the cache.
    default: 2G
  keep-cache:
    description: Set it to false if the job has a remote cache.
    default: "true"
  grpc:
    description: Set it to true for a build farm, or for a cache at a grpc:// URL.
    default: "false"

runs:
  using: composite
  steps:
    - id: paths
      shell: bash
      env:
        GRPC: ${{ inputs.grpc }}
      run: '"$GITHUB_ACTION_PATH/packaging/github/setup" describe'

    - name: Keep the build of fatlink
      uses: actions/cache@v4
      with:
        path: ${{ steps.paths.outputs.prefix }}
        key: fatlink-program-${{ steps.paths.outputs.digest }}

    - name: Keep fatlink's cache
      if: inputs.keep-cache == 'true'
      uses: actions/cache@v4
      with:
        path: ${{ steps.paths.outputs.cache }}
        key: fatlink-cache/${{ github.job }}/${{ inputs.key }}/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: fatlink-cache/${{ github.job }}/${{ inputs.key }}/

    - shell: bash
      env:
        GRPC: ${{ inputs.grpc }}
        MAX_SIZE: ${{ inputs.max-size }}
      run: '"$GITHUB_ACTION_PATH/packaging/github/setup" install'
