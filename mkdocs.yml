site_name: plugdx
site_description: Clinical prediction models from questionnaires and notes
site_dir: build/site
strict: true
hooks: [docs/rendering.py]
exclude_docs: |
  *.py
  __pycache__

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # the site loads nothing from another host
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: indigo}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: indigo}

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [platform_core, plugins, registry]
          options:
            allow_inspection: false  # reading the source is enough, and imports no torch
            extensions: ["docs/rendering.py:FencedExamples"]
            preload_modules: [plugdx, plugdx_plugins, plugdx_registry, plugdx_runtime]
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            docstring_section_style: list
            filters: ["!^_"]
            members_order: source
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            separate_signature: true

nav:
  - Home: index.md
  - Tutorials:
      - A questionnaire: questionnaires.md
      - Consultations: consultations.md
      - Coding notes: notes.md
      - Measurements over time: measurements.md
      - Writing a plugin: plugins.md
  - Guides:
      - Bring your data:
          - Files: files.md
          - ODK, REDCap and FHIR forms: forms.md
          - Code lists and notes: coding.md
          - Measurements, signals and images: inputs.md
      - Choose what to predict:
          - One diagnosis: diagnosis.md
          - An amount: amounts.md
          - The time to an event: survival.md
      - Train:
          - In a notebook: notebooks.md
          - Forests and LightGBM: estimators.md
          - Large jobs: scale.md
          - At another site: porting.md
          - Across sites: federation.md
      - Judge a model:
          - Evaluating and comparing: evaluation.md
          - Certificates: abstention.md
      - Deploy:
          - Devices: deployment.md
          - The web page: web.md
          - JavaScript: javascript.md
          - Tracking and serving: tracking.md
          - Privacy: privacy.md
      - Keep it right:
          - Review: review.md
          - Monitoring: monitoring.md
          - Promoting and rolling back: lifecycle.md
      - New inputs and outcomes: extending.md
      - New commands: command-plugins.md
  - Methods:
      - The default models: methods.md
      - The published models: papers.md
      - Benchmarks: benchmarks.md
  - Reference:
      - Glossary: glossary.md
      - Commands: commands.md
      - Config: config.md
      - Python: python.md
      - Plugin contracts: contracts.md
      - Python for plugin authors: python-plugins.md
      - Model format: format.md
      - Architecture: architecture.md
