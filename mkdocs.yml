site_name: handtracker
site_dir: build/manual
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false  # it would come from the internet
hooks: [scripts/manual_site.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]
markdown_extensions: [tables, pymdownx.superfences]  # the second allows code inside a list
nav:
  - index.md
  - Track hands:
      - python-api.md
      - reference.md
      - tracking.md
      - sources.md
      - migration.md
  - Warn of a near hand:
      - alert.md
  - Guard a machine:
      - start.md
      - press.md
      - cobot.md
      - zones.md
      - detection-distance.md
      - monitor.md
      - wiring.md
      - cameras.md
      - window.md
      - sign-off.md
      - daily-test.md
      - journal.md
      - plant.md
      - limits.md
  - Look up:
      - glossary.md
      - install.md
      - commands.md
      - config.md
      - hardware.md
      - models.md
  - The project:
      - performance.md
      - architecture.md
      - contributing.md
      - CHANGELOG.md
