"""The apps' command lines, and the documents that they open."""

import random

_WORDS = """account address amount archive balance border branch button camera change column command company
connect content country current custom database default delete desktop device display document download element
export family filter folder format future garden general history import invoice keyboard language library machine
manager margin message monitor network number option package palette paragraph password picture preview printer
private product profile project quality question record release report request result sample schedule search
section server setting signal source status storage summary system table template transfer update version volume
warning weather window the and for with from not all new open save file edit view help"""


def prose(seed, lines, words_a_line):
    chance, words = random.Random(seed), _WORDS.split()
    return "\n".join(" ".join(chance.choices(words, k=words_a_line)).capitalize() for _ in range(lines))


def chromium(url):
    offline = ("--disable-background-networking", "--disable-component-update", "--disable-sync")
    return ["chromium", "--disable-gpu", *offline, url]


def rows_page(folder, count):
    """The URL of a table with a button in each row."""
    rows = (
        f"<tr><td>{n}<td>Item {n}<td>{n * 13 % 90}.25"
        f"<td><button onclick='document.title=`edited {n}`'>Edit {n}</button>"
        for n in range(1, count + 1)
    )
    (folder / "rows.html").write_text(f"<!doctype html><title>Rows</title><table>{''.join(rows)}</table>")
    return (folder / "rows.html").as_uri()


def calc(path, rows):
    """Writes a spreadsheet of text cells, in the flat XML format so that a saved one is easy to check."""
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    cell = "<table:table-cell><text:p>{}</text:p></table:table-cell>"
    body = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in rows)
    path.write_text(
        f'<?xml version="1.0"?><office:document {spaces} office:version="1.3" '
        'office:mimetype="application/vnd.oasis.opendocument.spreadsheet"><office:body><office:spreadsheet>'
        f'<table:table table:name="Sheet1">{body}</table:table></office:spreadsheet></office:body></office:document>'
    )
    return ["soffice", "--norestore", "--nologo", "--nolockcheck", str(path)]
