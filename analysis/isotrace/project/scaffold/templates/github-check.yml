      # Build the libraries that your targets link here.
      - name: Check
        env:
          TARGET_LIST: << config >>
        run: >-
          isotrace check --config="$TARGET_LIST" --json isotrace.json
          --sarif isotrace.sarif --sarif-omit-suppressed
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: isotrace
          path: |
            isotrace.json
            isotrace.sarif
          if-no-files-found: ignore
      # If your repository is private and has code scanning, delete the line that says `private`.
      # Pushes to other branches are left out, since Dependabot's may not upload.
      - name: Upload to code scanning
        if: >-
          !cancelled() && hashFiles('isotrace.sarif')
          && !github.event.repository.private
          && (github.event_name != 'push' || github.ref_name == github.event.repository.default_branch)
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: isotrace.sarif
