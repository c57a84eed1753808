site_name: graphopt
site_description: Generate look-alike graphs, predict links, and learn the graph that a table needs
site_dir: build/site
strict: true

nav:
  - Overview: index.md
  - Tutorial: tutorial.md
  - Guides:
      - Generate look-alikes: guides/look-alikes.md
      - Share a synthetic copy: guides/synthetic-copy.md
      - Copy an event log: guides/logs.md
      - Copy a database: guides/databases.md
      - Get a privacy guarantee: guides/privacy.md
      - Explain a graph: guides/explain.md
      - Bring your own objective: guides/objectives.md
      - Predict links: guides/links.md
      - Complete a knowledge graph: guides/knowledge-graphs.md
      - Label a table or clean a graph: guides/lds.md
      - Pretrain on your own graphs: guides/pretraining.md
      - Run on a cluster: guides/clusters.md
  - Methods:
      - Generation given degrees: methods/formation.md
      - Revision: methods/revision.md
      - Effects: methods/effects.md
      - Generation given nothing: methods/growth.md
      - GraphOpt as published: methods/paper.md
      - Attributes and anonymity: methods/anonymity.md
      - Event logs: methods/logs.md
      - Measures: methods/measures.md
      - Pretraining: methods/pretraining.md
      - Link prediction: methods/links.md
      - Knowledge graphs: methods/knowledge-graphs.md
      - LDS: methods/lds.md
  - Benchmarks: benchmarks.md
  - Reference:
      - Files and limits: files.md
      - Commands: reference/commands.md
      - Python API: reference/python.md
      - Settings: reference/settings.md
      - Changelog: changelog.md
  - Architecture: architecture.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - admonition
  - tables
  - toc:
      permalink: true
  - pymdownx.arithmatex:
      generic: true
  - pymdownx.snippets:
      base_path: !relative $config_dir
      check_paths: true
  - pymdownx.superfences:
      custom_fences:
        - name: mermaid
          class: mermaid
          format: !!python/name:pymdownx.superfences.fence_code_format

# The reader's browser fetches MathJax, which by default typesets what arithmatex writes.
extra_javascript:
  - https://unpkg.com/mathjax@3.2.2/es5/tex-mml-chtml.js

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: google
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false
            show_source: false
            show_root_heading: true
            heading_level: 3
            show_root_full_path: false
            show_bases: false
            show_labels: false
            inherited_members: true
            separate_signature: true
            docstring_section_style: list
            show_attribute_values: false

hooks:
  - scripts/reference.py
