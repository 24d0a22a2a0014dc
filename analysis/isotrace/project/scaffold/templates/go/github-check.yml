      - uses: actions/setup-go@v6
        with:
          go-version-file: << config >>
      - name: Check
        env:
          MODULE_FILE: << config >>
        run: |
          cd -- "$(dirname -- "$MODULE_FILE")"
          << command >>
