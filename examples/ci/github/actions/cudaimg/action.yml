name: cudaimg
description: Builds, verifies or tags a CUDA image, without Docker

inputs:
  command:
    description: "build: push the spec's image to `image`. verify: test `image` on this GPU. tag: give `image` the `tags`"
    default: build
  spec:
    description: The spec to build
    default: cudaimg.yaml
  image:
    description: A registry reference
    required: true
  tags:
    description: For `tag`, references separated by white space
    default: ""
  arguments:
    description: More arguments for cudaimg, one a line
    default: ""
  username:
    description: The login for the registry of `image`
    default: ""
  password:
    description: Its password or token
    default: ""
  release:
    description: The path or URL of cudaimg's tarball. Without one, cudaimg must be on PATH
    default: ""
  release-sha256:
    description: The tarball's SHA-256, which a URL needs
    default: ""

outputs:
  digest:
    description: The digest that was built or tagged
    value: ${{ steps.run.outputs.digest }}
  image:
    description: That image, as a reference by digest
    value: ${{ steps.run.outputs.image }}

runs:
  using: composite
  steps:
    - name: Allow user namespaces on this throwaway machine
      if: runner.environment == 'github-hosted'
      shell: bash
      run: sudo sysctl --ignore kernel.apparmor_restrict_unprivileged_userns=0
    # Inputs travel as variables, so that no text of theirs is read as shell code.
    - id: run
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/run.sh"
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_SPEC: ${{ inputs.spec }}
        INPUT_IMAGE: ${{ inputs.image }}
        INPUT_TAGS: ${{ inputs.tags }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_USERNAME: ${{ inputs.username }}
        INPUT_PASSWORD: ${{ inputs.password }}
        INPUT_RELEASE: ${{ inputs.release }}
        INPUT_RELEASE_SHA256: ${{ inputs.release-sha256 }}
