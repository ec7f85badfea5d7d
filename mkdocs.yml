# The pages and their order come from docs/hooks.py.
site_name: mklopt
hooks: [docs/hooks.py]
strict: true
use_directory_urls: false  # so that site/index.html opens without a server
watch: [README.md, formulations, solvers, mklopt]

theme:
  name: material
  font: false
  palette: {primary: blue grey}
  features: [navigation.tabs, navigation.indexes, navigation.footer, toc.integrate, content.code.copy]
extra_css: [docs/site.css]

validation:
  links: {anchors: warn, absolute_links: warn, unrecognized_links: warn}

markdown_extensions:
  - tables
  - toc: {permalink: true}
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            members_order: source
            merge_init_into_class: true
            docstring_section_style: list
