site_name: purecart
site_description: Decision trees as immutable values
theme:
  name: readthedocs
exclude_docs: |
  examples/
  hooks/
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/hooks/fences.py]
            show_source: false
            show_root_heading: true
            heading_level: 2
            separate_signature: true
            filters:
              - "!^_"
            docstring_options:
              warn_missing_types: false
nav:
  - Tutorial: index.md
  - Fitting:
      - Data: data.md
      - Growing: growing.md
      - Pruning: pruning.md
      - Choosing the size: cross-validation.md
      - More accurate small trees: accuracy.md
      - Evaluating: study.md
  - Using a tree:
      - Reading: reading.md
      - Editing: editing.md
      - Exporting: exporting.md
      - Provenance: provenance.md
  - Migrating:
      - From scikit-learn: scikit-learn.md
      - From rpart or Weka: rpart-and-weka.md
  - Extending:
      - Composing: composing.md
      - Custom criteria: custom-criteria.md
      - Custom steps: custom-steps.md
      - Cookbook: cookbook.md
      - Testing custom steps: testing.md
      - Textbook examples: textbook.md
  - Scaling:
      - Many trees: many-trees.md
      - Large data: scale.md
      - Performance: performance.md
  - Reference:
      - API: api.md
      - Limits: limits.md
      - JSON format: json-format.md
      - Conformance: conformance.md
      - Architecture: architecture.md
