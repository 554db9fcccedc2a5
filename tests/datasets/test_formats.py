"""Each format, as its tools really write it. The image is 200×100, and holds one cat."""

import csv
import io
import json

import pytest

from subwindow import read_dataset
from tests.labelling import contents, photo, voc, voc_object, write

CAT = ("cat", 20, 10, 60, 50)
ROW = "0 0.2 0.3 0.2 0.4"
REGION = {"x": 10, "y": 10, "width": 20, "height": 40, "rectanglelabels": ["cat"]}
FRAME = {"original_width": 200, "original_height": 100}
UPLOAD = "/data/upload/3/0a1b2c3d-a.jpg"


def coco(image_id=0, category_id=7, file_name="a.jpg", **entry):
    entry = entry or {"bbox": [20, 10, 40, 40]}
    return {
        "images": [{"id": 0, "file_name": file_name, "width": 200, "height": 100}],
        "categories": [{"id": 0, "name": "animals"}, {"id": 7, "name": "cat"}],
        "annotations": [{"image_id": image_id, "category_id": category_id, **entry}],
    }


def labelme(*shapes):
    return {"imagePath": "..\\x\\old.jpg", "shapes": [{"label": "cat", **each} for each in shapes]}


def cvat(shape):
    return (
        f'<annotations><image name="a.jpg" width="200" height="100">{shape}</image></annotations>'
    )


def studio(*values, image=UPLOAD):
    results = [{"id": "r", **FRAME, "value": value} for value in values]
    skipped = {"was_cancelled": True, "result": []}
    return [{"data": {"image": image}, "annotations": [{"result": results}, skipped]}]


def cvat_coco(rotation=0, **entry):
    return coco(attributes={"occluded": False, "rotation": rotation}, **entry)


def studio_row(day, *regions):
    stamp = f"2026-01-0{day}T00:00:00Z"
    return {"image": UPLOAD, "annotation_id": 1, "created_at": stamp, "label": list(regions)}


def table(*rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture
def read(tmp_path):
    photo(tmp_path / "images" / "a.jpg")
    write(tmp_path / "labels" / "classes.txt", "\ufeffcat\r\ndog\r\n")

    def read(name, content):
        write(tmp_path / "labels" / name, content)
        return read_dataset(tmp_path)

    return read


TURNED = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
ELLIPSE = {"x": 20, "y": 30, "radiusX": 10, "radiusY": 20, "ellipselabels": ["cat"]}
RLE = {"counts": [1, 2], "size": [100, 200]}
OLD = REGION | {"rectanglelabels": ["old"]}

SAME_CAT = {
    "voc from label studio": (
        "a.xml",
        voc("<owner><name>Label Studio</name></owner>", voc_object(corners=CAT[1:])),
    ),
    "coco mask from cvat": (
        "x.json",
        cvat_coco(45, bbox=[20, 10, 40, 40], iscrowd=1, segmentation=RLE),
    ),
    "labelme mask": ("a.json", labelme({"shape_type": "mask", "points": [[20, 10], [59, 49]]})),
    "cvat turned circle": (
        "x.xml",
        cvat('<ellipse label="cat" cx="40" cy="30" rx="20" ry="20" rotation="45"/>'),
    ),
    "studio ellipse": ("x.json", studio(ELLIPSE | {"rotation": 45})),
    "studio newest first": ("x.json", [studio_row(2, REGION), studio_row(1, OLD)]),
    "studio newest last": ("x.json", [studio_row(1, OLD), studio_row(2, REGION)]),
    "studio min label apart": ("x.json", [studio_row(1, REGION | {"rectanglelabels": []}, REGION)]),
    "studio second image": (
        "x.json",
        [
            {
                "data": {"left": "b.jpg", "right": "a.jpg"},
                "annotations": [{"result": [{"to_name": "right", "value": REGION}]}],
            }
        ],
    ),
    "yolo track": ("a.txt", f"{ROW} 12"),
    "yolo pose": ("a.txt", f"{ROW} .2 .2 2 .25 .4 2"),
    "yolo pose not placed": ("a.txt", f"{ROW} 0.0 0.0 0 0.0 0.0 0"),
    "yolo pose of one point": ("a.txt", f"{ROW} .2 .2 1"),
    "csv of a larger copy": (
        "x.csv",
        "file,class,x,y,w,h,width,height\na.jpg,cat,40,20,80,80,400,200",
    ),
    "csv three decimals": ("x.csv", "file;class;x;y;w;h\na.jpg;cat;20,000;10,000;40,000;40,000"),
    "csv upright": ("x.csv", "file,class,x,y,w,h,angle\na.jpg,cat,20,10,40,40,0"),
    "voc": ("a.xml", voc(voc_object())),
    "voc float corners": ("a.xml", voc(voc_object(corners=("21.0", " 11,0 ", 60.0, "5e1")))),
    "voc swapped corners": ("a.xml", voc(voc_object(corners=(60, 50, 21, 11)))),
    "voc size 0": ("a.xml", voc(voc_object(), size=(0, 0))),
    "voc of a larger copy": ("a.xml", voc(voc_object(corners=(41, 21, 120, 100)), size=(400, 200))),
    "voc part": (
        "a.xml",
        voc(voc_object(extra=voc_object("ear", (1, 1, 5, 5)).replace("object", "part"))),
    ),
    "voc other order": (
        "a.XML",
        "\ufeff<?xml version='1.0'?><annotation><object><bndbox><ymax>50</ymax><xmax>60</xmax>"
        "<ymin>11</ymin><xmin>21</xmin></bndbox><name> cat </name></object></annotation>",
    ),
    "voc renamed": ("other.xml", voc(voc_object(), filename="a.jpg")),
    "yolo": ("a.txt", f"\ufeff{ROW}\r\n\r\n"),
    "yolo confidence": ("a.txt", f"{ROW} 0.87"),
    "yolo repeated": ("a.txt", f"{ROW}\n{ROW}\n"),
    "yolo polygon": ("a.txt", "0.0\t0.1 0.1 0.3 0.2 0.2 0.5"),
    "yolo from label studio": ("0a1b2c3d-a.txt", ROW),
    "coco": ("x.json", coco()),
    "coco string ids": ("x.json", coco("0", "7")),
    "coco zeros": ("x.json", coco(bbox=[0] * 4, segmentation=[[20, 10, 60, 10, 60, 50]])),
    "coco outline": ("x.json", coco(bbox=[], segmentation=[[20, 10, 30, 20], [60, 50, 40, 40]])),
    "coco from label studio": ("x.json", coco(file_name="images\\3\\0a1b2c3d-a.jpg")),
    "labelme": ("a.json", labelme({"shape_type": "rectangle", "points": [[60, 10], [20, 50]]})),
    "labelme circle": ("a.json", labelme({"shape_type": "circle", "points": [[40, 30], [52, 46]]})),
    "labelme parts": (
        "a.json",
        labelme(
            {"group_id": 0, "points": [[20, 10], [30, 10], [30, 20]]},
            {"group_id": 0, "points": [[50, 40], [60, 40], [60, 50]]},
            {"shape_type": "point", "points": [[1, 1]]},
        ),
    ),
    "cvat": (
        "x.xml",
        cvat('<box label="cat" xtl="20" ytl="10" xbr="60" ybr="50"/><tag label="x"/>'),
    ),
    "cvat polygon": ("x.xml", cvat('<polygon label="cat" points="20.0,10.0;60,20;30,50"/>')),
    "cvat ellipse": ("x.xml", cvat('<ellipse label="cat" cx="40" cy="30" rx="20" ry="20"/>')),
    "cvat mask": ("x.xml", cvat('<mask label="cat" left="20" top="10" width="40" height="40"/>')),
    "studio": ("x.json", studio(REGION)),
    "studio local file": ("x.json", studio(REGION, image="/data/local-files/?d=pets%5Ca.jpg")),
    "studio turned": ("x.json", studio({**REGION, "x": 30, "rotation": 90})),
    "studio label apart": (
        "x.json",
        studio(
            {**REGION, "rectanglelabels": []}, {**REGION, "rectanglelabels": [], "labels": ["cat"]}
        ),
    ),
    "studio min": ("x.json", [{"image": UPLOAD, "annotation_id": 1, "label": [REGION | FRAME]}]),
    "studio csv": (
        "x.csv",
        table(("annotation_id", "image", "label"), (1, UPLOAD, json.dumps([REGION | FRAME]))),
    ),
    "csv": (
        "x.csv",
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,200,100,cat,20,10,60,50",
    ),
    "csv box size": ("x.csv", "image,label,x1,y1,x2,y2,width,height\na,cat,20,10,60,50,40,40"),
    "csv corner and size": ("x.tsv", "path\tname\tx\ty\tw\th\nC:\\x\\a.jpg\tcat\t20\t10\t40\t40"),
    "csv centres": ("x.csv", "file,class,x_center,y_center,w,h\na.jpg,cat,.2,.3,.2,.4"),
    "csv fractions": ("x.csv", "file,class,left,top,right,bottom\na.jpg,cat,.1,.1,.3,.5"),
    "csv from a spreadsheet": (
        "x.csv",
        "\ufeffMy boxes;;\r\n\r\nFile Name;Class;X_Min;Y_Min;X_Max;Y_Max;\r\n"
        ';;;\r\n"a.jpg";cat;20,0;10;60;50;\r\n',
    ),
}


@pytest.mark.parametrize("case", SAME_CAT)
def test_the_same_box_in_every_form(read, case):
    dataset = read(*SAME_CAT[case])
    assert contents(dataset) == {"a.jpg": [CAT]}
    assert dataset.classes == ("cat",)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", voc()),
        ("a.xml", "<annotation/>"),
        ("a.txt", ""),
        ("a.json", labelme()),
        ("x.json", coco() | {"annotations": []}),
        ("x.json", studio()),
        ("x.xml", cvat("")),
        ("x.csv", "filename,class,xmin,ymin,xmax,ymax\na.jpg,,,,,"),
    ],
)
def test_an_empty_annotation_marks_a_negative(read, name, content):
    assert contents(read(name, content)) == {"a.jpg": []}


@pytest.mark.parametrize(
    ("name", "content", "box"),
    [
        ("a.xml", voc(voc_object(corners=(0, 0, 201, 50))), (0, 0, 200, 50)),
        ("a.xml", voc(voc_object(corners=(1.5, 2.25, 9.5, 9))), (0.5, 1.25, 9.5, 9)),
        ("x.json", cvat_coco(90, bbox=[20, 40, 40, 20], segmentation=[]), (30, 30, 50, 70)),
        ("a.xml", voc(voc_object(corners=(21, 41, 60, 60), extra=TURNED)), (30, 30, 50, 70)),
        (
            "a.xml",
            voc(
                "<object><name>cat</name><robndbox><cx>40</cx><cy>50</cy><w>40</w><h>20</h>"
                "<angle>1.570796</angle></robndbox></object>"
            ),
            (30, 30, 50, 70),
        ),
        ("x.json", studio(ELLIPSE | {"radiusY": 10, "rotation": 90}), (30, 10, 50, 50)),
        ("a.txt", "0 .1 .1 .5 .1 .5 .5 0 .5 .3 1", (0, 10, 100, 100)),
        ("a.txt", "0 0.5 0.5 1.002 0.2", (0, 40, 200, 60)),
        (
            "x.xml",
            cvat('<box label="cat" xtl="20" ytl="40" xbr="60" ybr="60" rotation="90"/>'),
            (30, 30, 50, 70),
        ),
    ],
)
def test_boxes_are_clipped_and_turned(read, name, content, box):
    assert contents(read(name, content)) == {"a.jpg": [("cat", *box)]}


def test_difficult_and_crowd_boxes_are_ignored(read):
    [crowd] = read("x.json", coco(bbox=[1, 1, 5, 5], iscrowd=1)).samples
    assert (crowd.ignored.tolist(), crowd.crowd.tolist()) == ([True], [True])
    dataset = read("a.xml", voc(voc_object("dog", extra="<difficult>1</difficult>"), voc_object()))
    assert dataset.samples[0].ignored.tolist() == [True, False]
    assert not dataset.samples[0].crowd.any()
    assert dataset.classes == ("cat",)


def test_labelme_marks_regions_to_ignore(read):
    [sample] = read("a.json", labelme({"label": "__ignore__", "points": [[1, 1], [9, 9]]})).samples
    assert sample.ignored.tolist() == [True]


def test_a_box_of_no_size_is_named_and_left_out(read, caplog):
    dataset = read("a.xml", voc(voc_object(corners=(5, 7, 5, 7)), voc_object()))
    assert contents(dataset) == {"a.jpg": [CAT]}
    assert "a.xml: the cat box (5, 7, 5, 7) has no size" in caplog.text


def test_an_image_whose_only_box_is_unusable_is_no_negative(read):
    assert read("a.xml", voc(voc_object(corners=(300, 1, 400, 9)))).samples == []


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("a.json", labelme({"shape_type": "point", "points": [[5, 5]]}), "the cat point"),
        ("a.json", labelme({"shape_type": "line", "points": [[5, 5], [9, 9]]}), "the cat line"),
        ("x.xml", cvat('<polyline label="cat" points="1,1;9,9"/>'), "the cat <polyline>"),
        ("x.xml", cvat('<skeleton label="cat"/>'), "the cat <skeleton>"),
        ("x.json", studio({"rle": [0, 1], "brushlabels": ["cat"]}), "the cat brush mask"),
        ("x.json", studio({"x": 1, "y": 1, "keypointlabels": ["cat"]}), "the cat keypoint"),
        ("x.json", [studio_row(1, {"rle": [0], "brushlabels": ["cat"]})], "the cat brush mask"),
        ("x.json", coco(id=77, bbox=[], segmentation=[]), "the cat annotation 77"),
        ("x.json", coco(id=78, bbox=[0, 0, 0, 0]), "the cat annotation 78"),
        ("x.json", coco(id=79, bbox=[20, 10, 40, 40], angle=1.57), "the cat annotation 79"),
        ("a.json", labelme({"shape_type": "oval", "points": [[9, 9], [5, 4]]}), "the cat oval"),
        ("x.json", coco(id=77, segmentation=RLE), "the cat annotation 77"),
        ("x.json", coco(id=78, bbox=[0, 0, 0, 0]), "the cat annotation 78"),
        ("x.json", coco(id=79, bbox=[20, 10, 40, 40], angle=1.57), "the cat annotation 79"),
        ("a.json", labelme({"shape_type": "oval", "points": [[9, 9], [5, 4]]}), "the cat oval"),
        ("x.json", coco(bbox=[0.1, 0.1, 0.2, 0.4]), "in fractions, where pixels belong"),
        ("a.xml", voc("<segmented>1</segmented>"), "a segmentation mask"),
        ("a.xml", voc("<object><name>cat</name><polygon/></object>"), "without a <bndbox>"),
        ("a.xml", voc(f"<objects>{voc_object()}</objects>"), "not in an <object>"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_shape_that_gives_no_box_makes_no_negative(read, name, content, named, caplog):
    dataset = read(name, content)
    assert (dataset.samples, [each.path.name for each in dataset.skipped]) == ([], ["a.jpg"])
    assert named in caplog.text


def test_a_row_that_lost_its_box_makes_no_negative(read, tmp_path):
    for stem in "bc":
        photo(tmp_path / "images" / f"{stem}.jpg")
    dataset = read("x.csv", "file,class,x,y,w,h\na,cat,20,10,40,40\nb,cat,,,,\nc,background,,,,")
    assert contents(dataset) == {"a.jpg": [CAT], "c.jpg": []}


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        (*SAME_CAT["voc of a larger copy"], "image's: 1, as in a.jpg (400×200 to 200×100)"),
        (*SAME_CAT["yolo repeated"], "Repeated rows dropped: 1"),
        (*SAME_CAT["yolo pose"], "keypoints went unused: 1"),
        (*SAME_CAT["studio newest first"], "passed over for a newer or true one: 1"),
        (*SAME_CAT["labelme parts"], "the cat point in a.jpg gives no box"),
        ("a.txt", "0 .9 .5 .4 .2", "clipped to their image: 1"),
        ("x.json", coco(bbox=[1, 1, 5, 5], iscrowd=1, segmentation=RLE), "iscrowd: 1"),
        (
            "a.xml",
            voc(voc_object(), voc_object("Cat")),
            "'Cat' and 'cat' differ only in letter case",
        ),
    ],
    ids=lambda value: str(value)[:24],
)
def test_one_line_tells_of_each_change(read, name, content, line, caplog):
    read(name, content)
    [message] = caplog.messages
    assert line in message


@pytest.mark.parametrize(
    ("separator", "cells", "right"),
    [
        (";", ("10,5", "1.250"), 1250),
        (";", ("10", "1.250,5"), 1250.5),
        (",", ("10.5", "1,250"), 1250),
        (";", ("10", "1\u202f250"), 1250),
        (";", ("10", "1'250.5"), 1250.5),
        (",", ("10", "12.345"), 12.345),
        (";", ("10,5", "12,345"), 12.345),
        ("\t", ("10", "123.456"), 123.456),
    ],
)
def test_a_tables_numbers_show_its_decimal_mark(tmp_path, separator, cells, right):
    photo(tmp_path / "a.jpg", (1300, 20))
    rows = ("file", "xmin", "xmax", "ymin", "ymax"), ("a.jpg", *cells, 1, 9)
    [sample] = read_dataset(write(tmp_path / "x.csv", table(*rows, delimiter=separator))).samples
    assert sample.xyxy[0, 2] == right


def test_keyboards_do_not_make_new_classes_or_images(read, tmp_path):
    photo(tmp_path / "images" / "é b.jpg")
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "cat,20.0").split("\uff0c")
    rows = [("a.jpg", *wide, 10, 40, 40), ("e\u0301\xa0b.jpg", *CAT[:3], 40, 40)]
    dataset = read("x.csv", table(("file", "class", *"xywh"), *rows))
    assert contents(dataset) == {"a.jpg": [CAT], "é b.jpg": [CAT]}


def test_label_studio_csv_with_a_crowded_image(read):
    limit, cell = csv.field_size_limit(), json.dumps([REGION | FRAME] * 1500)
    dataset = read("x.csv", table(("annotation_id", "image", "label"), (1, UPLOAD, cell)))
    assert len(cell) > limit == csv.field_size_limit()
    assert contents(dataset) == {"a.jpg": [CAT] * 1500}


def test_label_studio_numbers_its_yolo_classes_in_its_notes(read, tmp_path):
    categories = [{"id": 5, "name": "cat"}, {"id": 0, "name": "dog"}]
    notes = {"categories": categories, "info": {"contributor": "Label Studio"}}
    write(tmp_path / "labels" / "notes.json", notes)
    assert contents(read("a.txt", f"5{ROW[1:]}")) == {"a.jpg": [CAT]}


def test_label_studio_states_the_size_before_exif_rotation(read, tmp_path):
    photo(tmp_path / "images" / "a.jpg", orientation=6)
    export = coco(bbox=[10, 120, 20, 60]) | {"info": {"contributor": "Label Studio"}}
    assert contents(read("x.json", export)) == {"a.jpg": [("cat", 10, 120, 30, 180)]}
    export["annotations"][0]["segmentation"] = [[10, 10, 30, 10, 30, 80]]
    assert read("x.json", export).samples == []


@pytest.mark.parametrize("name", ["<b>", "=1+1", "кот 猫", "007"])
def test_class_names_are_kept(read, name):
    header = "filename", "class", "xmin", "ymin", "xmax", "ymax"
    assert read("x.csv", table(header, ("a.jpg", name, 1, 1, 9, 9))).classes == (name,)
    assert read("a.xml", voc(voc_object(name))).classes == (name,)


def test_cvat_tracks_label_their_frames(tmp_path):
    photo(tmp_path / "images" / "frame_000003.PNG")
    box = '<box frame="{}" outside="{}" xtl="20" ytl="10" xbr="60" ybr="50"/>'
    track = f'<track label="cat">{box.format(3, 0)}{box.format(3, 1)}</track>'
    write(tmp_path / "annotations.xml", f"<annotations>{track}</annotations>")
    assert contents(read_dataset(tmp_path)) == {"frame_000003.PNG": [CAT]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.txt",
            f"{ROW}\n\n7 .5 .5 .1 .1",
            "a.txt, line 3: class 7 is not among the 2 names in classes.txt",
        ),
        ("a.txt", f"{ROW} -0.6", "neither a confidence nor a track's number"),
        ("a.txt", f"{ROW} .2 .2 1 .25 .4 1", "may be a polygon, or a box with keypoints"),
        ("x.csv", "file;x;y;w;h\na.jpg;1.250;1;1;1", "'1.250' may mean 1250 or 1.250"),
        ("x.csv", "file,x,y,w,h,angle\na.jpg,2,2,9,9,30", "line 2: the box has an angle"),
        ("x.csv", "file,x,y,w,h,w\na.jpg,2,2,9,9,30", "two columns are named w"),
        ("x.json", [studio_row(1, REGION) | {"other": "b.jpg"}], "may lie on any of its images"),
        ("a.txt", "0 40 30 40 40", "line 1: 40 is not a fraction"),
        ("a.txt", "0 .5 .5 .1", "line 1: expected a class and 4 numbers"),
        ("a.txt", "0 .5 .5 nan .1", "expected a number, but found 'nan'"),
        ("a.xml", "<annotation><object>", "a.xml is not valid XML"),
        ("a.xml", voc(voc_object(corners=(1, "", 3, 4))), "a.xml: an <object> has no <ymin>"),
        (
            "a.xml",
            '<!DOCTYPE a [<!ENTITY e "cat">]><annotation>&e;</annotation>',
            "declares XML entities",
        ),
        ("a.xml", "", "a.xml is blank"),
        ("x.json", "{", "x.json is not valid JSON"),
        ("x.json", "[" * 100_000, "x.json is not valid JSON"),
        ("x.json", coco(category_id=3), "x.json: an annotation has category_id 3"),
        ("x.json", coco(area=1), "x.json: the field 'bbox' is missing"),
        ("x.csv", 'file,x,y,w,h\na.jpg,"1,234",1,1,1', "line 2: '1,234' may mean 1234 or 1.234"),
        ("x.csv", "file,x,y,w,h\na.jpg,1,5,1,1,1", "line 2: found 6 cells under 5"),
        ("x.csv", "file,x,y,w,h\na.jpg,.2,.3,.2,.4", "may be a corner or, as in YOLO, the centre"),
        ("x.csv", "a.jpg,1,1,9,9,cat", "a CSV whose header names filename"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_faults_name_their_place(read, name, content, message):
    with pytest.raises(ValueError, match=message):
        read(name, content)
