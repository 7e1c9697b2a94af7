site_name: uwasim
site_description: Underwater acoustic channel simulator and dataset generator
use_directory_urls: false  # So that the pages can be opened from the disk.
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/generated_pages.py]

nav:  # The hook adds the pages of the API reference.
  - Overview: index.md
  - Guides: [modems.md, datasets.md, recordings.md, extending.md]
  - Manual:
      - commands.md
      - physics.md
      - glossary.md
      - formats.md
      - results.md
  - Reference:
      - reference/scenes.md
      - reference/casts.md
      - reference/bellhop.md
      - reference/transmit.md
      - reference/waveforms.md
      - reference/emitters.md
      - reference/recipes.md
      - reference/import.md
      - reference/sources.md
      - reference/learning.md
      - reference/scan.md
      - reference/scaling.md
  - Development: [architecture.md, CHANGELOG.md]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # It would be fetched from another site.

extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., ssl]
          options:
            docstring_style: numpy
            docstring_options: { warn_unknown_params: false }  # tests/test_api_reference.py checks.
            extensions: [griffe_inherited_docstrings]
            filters: ["!^_", "^__call__$"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true
