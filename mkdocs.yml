# "./dev docs" makes a site of the manual. Its menu is the list in docs/index.md.
site_name: jobwatt
site_dir: build/docs
strict: true
use_directory_urls: false

theme:
  name: material
  font: false  # the site loads nothing from elsewhere
  features: [navigation.footer, navigation.sections, search.highlight]

plugins:
  - search
  - literate-nav:
      nav_file: index.md

hooks: [tools/manual_links.py]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # Headings get the anchors that git hosts give them.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

validation:
  omitted_files: warn
  anchors: warn
