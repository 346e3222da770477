"""What `wheelset ci github` takes from a project. The slow suite runs the workflow."""

import json
import re

from support.projects import Project

MATRIX = 'matrix.python = ["3.12"]'


def variable(workflow, name):
    return json.loads(re.search(rf"(?m)^  {name}: (.*)", workflow)[1])


def test_the_projects_folder_and_wheelset_are_data(project, command):
    folder = '-a "b" $(c) @PYTHON@: é'
    inner = Project(project / folder).configure(MATRIX)
    inner.edit("pyproject.toml", '["wheelset"]', '["wheelset @ git+https://example.org/wheelset@v1"]')
    project.commit()
    workflow = command("ci", "github", inner.root).out
    assert variable(workflow, "PROJECT") == f"./{folder}"
    assert variable(workflow, "WHEELSET") == "wheelset[tools] @ git+https://example.org/wheelset@v1"
    assert workflow.count("$(c)") == 1


def test_a_folder_that_github_would_evaluate_is_refused(project, command):
    inner = Project(project / "${{ github.token }}").configure(MATRIX)
    project.commit()
    assert "cannot be written in a GitHub workflow" in command("ci", "github", inner.root, status=1).err


def test_cells_without_a_python_get_one_that_the_project_supports(project, command):
    project.configure('matrix.target = ["win32"]', 'version = "1"\nrequires-python = "<3.12"')
    workflow = command("ci", "github").out
    assert "--python=3.11" in workflow
    assert "3.13" not in workflow


def test_a_project_without_a_matrix_is_told_how_to_write_one(project, command):
    project.configure()
    result = command("ci", "github", status=1)
    assert "[tool.wheelset.matrix]" in result.err
    assert not result.out
