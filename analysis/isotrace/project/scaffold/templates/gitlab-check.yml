    # Build the libraries that your targets link here.
    - isotrace check --config="$TARGET_LIST" --json isotrace.json --junit isotrace.xml
  artifacts:
    when: always
    paths:
      - isotrace.json
    reports:
      junit: isotrace.xml
