name: Signoff
description: Judge a pull request as it would be once merged, by the checks of its target.
branding:
  icon: check-circle
  color: green

inputs:
  check:
    description: The name of a check in the target's signoff.toml. By default, the usual ones run.
    default: ""
  expect:
    description: The route of a change that needs no witness, such as docs or refactor.
    default: ""
  review:
    description: What the verdict `review` does to the step, `fail` or `pass`.
    default: fail
  config:
    description: The text of Signoff's config.toml, as for a setup that needs the network.
    default: ""

outputs:
  verdict:
    description: proven, review, rejected or incomplete. It is empty if nothing could be judged.
    value: ${{ steps.judge.outputs.verdict }}

runs:
  using: composite
  steps:
    - name: Install the sandbox
      shell: bash
      run: |
        if [ "$(id -u)" = 0 ]; then sudo() { "$@"; }; fi
        if ! command -v bwrap > /dev/null; then
          sudo apt-get update -qq
          sudo apt-get install -y bubblewrap
        fi
        # This is how AppArmor stops bubblewrap on Ubuntu 24.04.
        case $(bwrap --unshare-all --ro-bind / / true 2>&1) in
          *"Failed RTM_NEW"* | *"setting up uid map: Permission denied"*)
            sudo apt-get update -qq
            sudo apt-get install -y bubblewrap apparmor-profiles
            sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
            sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict
            ;;
        esac

    # It stays off PATH, where it would hide the project's own Python. With -I, Python imports
    # nothing from the pull request's files.
    - name: Install Signoff
      shell: bash
      run: |
        venv=$RUNNER_TEMP/signoff-venv
        [ -x "$venv/bin/signoff" ] && exit 0
        for python in python3 /usr/bin/python3; do
          if "$python" -I -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))'; then
            "$python" -I -m venv "$venv"
            exec "$venv/bin/python" -I -m pip install -q \
              -c "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
          fi
        done
        echo "::error::Signoff needs Python 3.11 or later, with venv. Set that up in an earlier step."
        exit 2

    - name: Judge
      id: judge
      shell: bash
      env:
        SIGNOFF_ACTION_CHECK: ${{ inputs.check }}
        SIGNOFF_ACTION_EXPECT: ${{ inputs.expect }}
        SIGNOFF_ACTION_REVIEW: ${{ inputs.review }}
        SIGNOFF_ACTION_CONFIG: ${{ inputs.config }}
      run: exec "$RUNNER_TEMP/signoff-venv/bin/python" -I "$GITHUB_ACTION_PATH/scripts/judge_event.py"
