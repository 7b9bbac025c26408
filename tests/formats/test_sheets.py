import pytest

import phenomine
from phenomine_algorithms.errors import InputError
from samples import write_images


def with_sheet(tmp_path, sheet, **parameters):
    (tmp_path / "m.csv").write_text("gene,01,s-2,S3\ng,1.5,2,3\nh,4,5,6\n")
    (tmp_path / "s.csv").write_text(sheet)
    return phenomine.read_matrix(tmp_path / "m.csv", samples=tmp_path / "s.csv", **parameters)


@pytest.mark.parametrize(
    "sheet",
    [
        "id,group\nS3,c\n01,a\nextra,z\ns-2,b\n",
        "My samples\n\ngroup;id\na;01\nb;s-2\n;\nc;S3\nc;S3\n",
        "Design,,Notes\nid,group,by\n01,a,me\ns-2,b,me\nS3,c,me\n",
        "id\tgroup\n1\ta\ns.2\t b \ns3\tc\n",
        '"group" "n"\n"X01" "a" 1\n"s-2" "b" 2\n"S3" "c" 3\n',
    ],
)
def test_sheets_join_by_id_however_they_were_saved(tmp_path, sheet):
    table = with_sheet(tmp_path, sheet).tables["samples"]
    assert (table["id"].tolist(), table["group"].tolist()) == (["01", "s-2", "S3"], ["a", "b", "c"])


def test_samples_missing_from_the_sheet_are_kept_and_named(tmp_path):
    read = with_sheet(tmp_path, "id,group\n01,a\nS3,NA\n")
    assert read.tables["samples"]["group"].isna().tolist() == [False, True, True]
    assert "The sample sheet lacks 1 sample: s-2." in read.notes


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("id,group\nx,a\ny,b\n", "No column of s.csv holds"),
        ("01,a\ns-2,b\nS3,c\n", 'begins with the row for "01"'),
        ("id,group\n01,a\n01,b\n", '"01" in 2 rows that differ'),
    ],
)
def test_joins_that_fail_or_are_ambiguous_are_refused(tmp_path, sheet, message):
    with pytest.raises(InputError, match=message) as caught:
        with_sheet(tmp_path, sheet)
    assert caught.value.field == "samples"


def test_groups_that_differ_only_in_case_need_a_decision(tmp_path):
    sheet = "id,group\n01,Aa\ns-2,AA\nS3,AA\n"
    with pytest.raises(InputError, match='both "AA" and "Aa"'):
        with_sheet(tmp_path, sheet).select(samples={"group": "AA"})
    for decision, kept in (("merge", 3), ("keep", 2)):
        chosen = with_sheet(tmp_path, sheet, letter_case=decision).select(samples={"group": "AA"})
        assert len(chosen.data.observations) == kept


def test_plate_maps_join_by_plate_and_well(tmp_path):
    folder = write_images(tmp_path / "images", ["P1_A01", "P1_B02", "P2_A01", "P2_B02"])

    def drugs(text):
        (tmp_path / "map.csv").write_text(text)
        return (
            phenomine.read_images(folder, plate_map=tmp_path / "map.csv").tables["images"]["drug"].fillna("").tolist()
        )

    assert drugs("Well,drug\nb-2,y\na1,x\n") == ["x", "y", "x", "y"]
    assert drugs("plate,well,drug\nP2,A01,z\np1,A01,x\n") == ["x", "", "z", ""]
    with pytest.raises(InputError, match="well A01 in rows that differ"):
        drugs("well,drug\nA1,x\nA01,y\n")
