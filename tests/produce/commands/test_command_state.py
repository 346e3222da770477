"""The stored state of a command, and the record of generated files."""

import json

import pytest

from wheelset.produce.commands.state import CommandState
from wheelset.produce.generated.record import Record

PRODUCTS = {"/p/a.o": ["before-key-1", "certain", [1, 2, 3], "", False]}
STATE = {
    "conditions": {"CC": "hash"},
    "upstream": "hash",
    "inputs": {"/p/a.c": "digest"},
    "traced": ["/p/a.h"],
    "surroundings": {"/p/b": [1, 2]},
    "made": PRODUCTS,
    "unfinished": ["/p/a.o"],
    "files": {"/p/a.c": [[1, 2, 3], "digest"]},
}


def test_state_is_written_as_it_was_read(tmp_path):
    file = tmp_path / "state.json"
    file.write_text(json.dumps({"format": 2, **STATE}))
    CommandState.read(file).write(file)
    assert json.loads(file.read_text()) == {"format": 2, **STATE}


@pytest.mark.parametrize("field", ["format", *STATE])
def test_a_field_of_the_wrong_type_reads_as_no_state(field, tmp_path):
    file = tmp_path / "state.json"
    file.write_text(json.dumps({"format": 2, **STATE, field: 7}))
    state = CommandState.read(file)
    assert not state.conditions and not state.made


@pytest.mark.parametrize("position", range(5))
def test_a_damaged_record_claims_nothing(position, tmp_path):
    def read(row):
        data = {"format": 1, "files": {"/p/a.o": row}, "folders": {}}
        (tmp_path / "files.json").write_text(json.dumps(data))
        return Record.read(tmp_path).files

    row = list(PRODUCTS["/p/a.o"])
    assert read(row)
    row[position] = 7
    assert not read(row)
