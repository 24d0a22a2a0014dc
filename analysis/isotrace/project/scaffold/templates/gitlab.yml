isotrace:
  image: python:3.12-bookworm
  timeout: 30 minutes
  variables:
    # What pip installs isotrace from. It is not on PyPI, so never give the bare name.
    # A CI/CD variable of this name in the project's settings takes precedence.
    ISOTRACE_SOURCE: << source >>
    << variable >>: << config >>
  script:
    - |
      if [ -z "$ISOTRACE_SOURCE" ]; then
        echo "Set the CI/CD variable ISOTRACE_SOURCE to the URL that pip installs isotrace from."
        exit 2
      fi
      python -m pip install -- "$ISOTRACE_SOURCE"
    - apt-get update
    - apt-get install --yes --no-install-recommends valgrind
<< check >>
