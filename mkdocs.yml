# `make docs` builds the manual into site/. The site fetches nothing: no fonts, no scripts.
site_name: regbayes
strict: true
use_directory_urls: false  # so that it also opens from a folder
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

extra_css: [style.css]

validation:
  links: {anchors: warn, absolute_links: warn, unrecognized_links: warn}

markdown_extensions:
  - toc: {permalink: true, toc_depth: 3}
  - pymdownx.superfences
  - attr_list  # gives each command its own heading in the table of contents
  - mkdocs-click

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/docstrings.py]
            heading_level: 3
            line_length: 78
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            show_source: false
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            docstring_section_style: list
            filters: ["!^_"]
            # One entry may describe several arguments: "C, margin: ...".
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How to, for analysts:
      - how-to/use-the-workbench.md
      - how-to/write-a-codebook.md
      - how-to/test-a-codebook.md
      - how-to/correct-shares.md
      - how-to/use-a-language-model.md
      - how-to/tell-praise-from-complaint.md
      - how-to/track-a-study.md
      - how-to/find-what-drives-a-score.md
      - how-to/share-a-report.md
      - how-to/fit-a-large-corpus.md
  - How to, for researchers:
      - how-to/use-python.md
      - how-to/switch-tools.md
      - how-to/predict-from-topics.md
      - how-to/constrain-a-posterior.md
      - how-to/fit-max-margin-models.md
      - how-to/fit-latent-models.md
  - Reference:
      - reference/rules.md
      - reference/commands.md
      - reference/api.md
      - reference/files.md
      - reference/text.md
      - reference/results.md
      - reference/model-file.md
      - reference/limits.md
      - glossary.md
  - Method and evidence:
      - method/topics.md
      - method/codes-and-shares.md
      - method/other-models.md
      - benchmarks.md
      - reference/data-sets.md
      - code.md
