site_name: wheelset
site_description: A build backend and command line for Python libraries with a large native core
site_dir: build/site

theme:
  name: material
  # Otherwise every page would load fonts from another host.
  font: false
  features: [navigation.sections, navigation.footer, search.highlight]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # GitHub's anchors, so that one link works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

nav:
  - Start:
      - Overview: index.md
      - Tutorial: tutorial.md
      - Configuring a project: projects.md
      - CMake: cmake.md
      - Extensions without CMake: extensions.md
      - make, cargo and generators: commands.md
      - Versions from git: versions.md
      - Templates: templates.md
  - Move a project over:
      - From setup.py: migrating.md
      - From scikit-build: from-scikit-build.md
      - Proving a move: proving.md
  - Develop:
      - Editable installs and precompiled binaries: development.md
      - Compiling less: compiling.md
      - What is built again: rebuilds.md
  - Release:
      - Releasing: releasing.md
      - Shared libraries: libraries.md
      - Repairing a wheel: repair.md
      - Variants and nightlies: variants.md
      - Split builds: split.md
      - Smaller GPU wheels: gpu-code.md
      - Sdists and monorepos: sdists.md
      - CI: ci.md
      - A package index: package-index.md
      - Platforms: platforms.md
      - Windows DLLs: windows-dlls.md
  - Debug a user's import:
      - Doctor: doctor.md
      - Undefined symbols: symbols.md
      - Stable ABIs: abi.md
      - The loader: loader.md
      - Inspecting and comparing: inspecting.md
  - Reference:
      - Keys and settings: reference.md
      - Glossary: glossary.md
      - Common errors: errors.md
      - Stored formats: formats.md
      - Limits on input: limits.md
      - Performance: performance.md
  - Design:
      - Architecture: architecture.md
      - Comparison: comparison.md
