# The hooks use the tools of the active environment, so their versions are those of constraints.txt.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: system
        types_or: [python, pyi]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types_or: [python, pyi, markdown]
        require_serial: true
      - id: import-layers
        name: import layers
        entry: lint-imports
        language: system
        files: ^(benchmark|methods|baselines)/.*\.pyi?$|^pyproject\.toml$
        pass_filenames: false
      - id: conflict-markers
        name: no conflict markers
        entry: "^(<{7}|>{7}) "
        language: pygrep
        types: [text]
