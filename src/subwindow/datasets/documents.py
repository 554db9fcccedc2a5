"""XML, JSON and YAML files, parsed within limits and without expanding anything."""

import json
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

import yaml
from defusedxml import DefusedXmlException, ElementTree

from subwindow._util.files import read_bytes, read_text

MAX_MARKUP_BYTES = 128 * 2**20
MAX_YAML_BYTES = 2**20


def read_xml(path: Path) -> Element:
    """The root element, with every tag in lower case and without its namespace."""
    content = read_bytes(path, MAX_MARKUP_BYTES).lstrip()
    if not content:
        raise ValueError(f"{path} is blank; an image without objects takes <annotation/>")
    # To declare an entity takes a "!", in any encoding. The parser that refuses one is far slower.
    parse = ElementTree.fromstring if b"!" in content else fromstring
    try:
        root: Element = parse(content)
    except DefusedXmlException:
        raise ValueError(f"{path} declares XML entities, which are not expanded") from None
    except (ParseError, ValueError, LookupError) as error:
        raise ValueError(f"{path} is not valid XML: {error}") from None
    plain = {tag: tag.rpartition("}")[2].lower() for tag in {each.tag for each in root.iter()}}
    if any(tag != name for tag, name in plain.items()):
        for element in root.iter():
            element.tag = plain[element.tag]
    return root


def read_json(path: Path) -> Any:
    """The value in a JSON file."""
    text = read_text(path)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None


def read_yaml(path: Path) -> Any:
    """The value in a YAML file. Scalars stay text, so a class called `no` is not False."""
    text = read_text(path, MAX_YAML_BYTES)
    try:
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def read_lines(path: Path) -> list[str]:
    """The lines of a list that are not blank."""
    return list(filter(None, map(str.strip, read_text(path, MAX_MARKUP_BYTES).splitlines())))
