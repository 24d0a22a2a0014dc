    # Install Go here.
    - cd -- "$(dirname -- "$MODULE_FILE")"
    - << command >>
