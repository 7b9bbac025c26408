"""Making Qt's SVG plain enough for other programs."""

import re
from xml.etree import ElementTree

_SVG = "http://www.w3.org/2000/svg"
_PAIR = re.compile(r"([-+.\de]+),([-+.\de]+)")
_FAMILIES = {"Sans Serif": "Helvetica, Arial, sans-serif"}


def plain_svg(drawn: bytes) -> bytes:
    """With every line in the page's coordinates.

    Qt gives them in the data's, with a width that must not be scaled, which many editors do not understand.
    """
    ElementTree.register_namespace("", _SVG)
    ElementTree.register_namespace("xlink", "http://www.w3.org/1999/xlink")
    root = ElementTree.fromstring(re.sub(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]", b"", drawn))
    for group in root.iter(f"{{{_SVG}}}g"):
        transform = group.attrib.pop("transform", "")
        for shape in group if transform else ():
            if shape.attrib.pop("vector-effect", "") == "non-scaling-stroke":
                _place(shape, *map(float, transform.removeprefix("matrix(").removesuffix(")").split(",")))
            else:
                shape.set("transform", transform)
    for element in reversed(list(root.iter())):
        element[:] = [child for child in element if len(child) or not child.tag.endswith(("}g", "}title", "}desc"))]
        if element.tag.endswith("}clipPath"):
            for outline in element:
                outline.attrib.pop("vector-effect", None)
        if family := element.get("font-family"):
            element.set("font-family", _FAMILIES.get(family, f"{family}, sans-serif"))
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _place(shape: ElementTree.Element, *matrix: float) -> None:
    a, b, c, d, e, f = matrix

    def placed(pair: re.Match[str]) -> str:
        x, y = float(pair[1]), float(pair[2])
        return f"{a * x + c * y + e:.2f},{b * x + d * y + f:.2f}"

    if shape.tag.endswith("}rect"):
        x, y, width, height = (float(shape.attrib.pop(name)) for name in ("x", "y", "width", "height"))
        shape.tag = f"{{{_SVG}}}polygon"
        shape.set("points", f"{x},{y} {x + width},{y} {x + width},{y + height} {x},{y + height}")
    for name in shape.attrib.keys() & {"d", "points"}:
        shape.set(name, _PAIR.sub(placed, shape.attrib[name]))
    if not shape.attrib.keys() & {"d", "points"}:
        shape.set("vector-effect", "non-scaling-stroke")
        shape.set("transform", f"matrix({','.join(map(str, matrix))})")
