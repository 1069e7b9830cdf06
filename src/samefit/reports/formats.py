"""A layout as plain text, Markdown, HTML, LaTeX or Word. Labels stay text in each."""

import io
import re
from collections.abc import Iterable, Iterator
from html import escape

from ..display import html
from ..display.text import pad, text_width
from .layout import Layout, Numeral

_MARKDOWN_SIGNS = re.compile(r"[\\`*_{}\[\]<>|^$&~#@]")
_RULE = "1px solid"
_CHARACTER = 6.0  # points: a generous width for one character of 10-point text in Word


def _aligned(layout: Layout) -> Iterator[list[tuple[str, str, str]]]:
    """Each row's cells, as the text, the decimals that it lacks in its column, and its marks."""
    most = [_widest(cell.parts().decimals for cell in column) for column in layout.numerals()]
    for row in layout.rows:
        cells = []
        for cell, width in zip(row, most):
            if isinstance(cell, Numeral) and cell and not cell.startswith("["):
                whole, decimals, marks = cell.parts()
                lacking = ".".ljust(width, "0")[len(decimals) : width]
                cells.append((whole + decimals, lacking, marks))
            else:
                cells.append((cell, "", ""))
        yield cells


def _mark_widths(layout: Layout) -> list[int]:
    """For each column, the most characters that hang to the right of a number."""
    return [_widest(cell.parts().marks for cell in column) for column in layout.numerals()]


def _widest(texts: Iterable[str]) -> int:
    return max(map(len, texts), default=0)


def text(layout: Layout) -> list[str]:
    rows = [[(name, "", "") for name in layout.header], *_aligned(layout)]
    columns = []
    for cells, numerals, hanging in zip(zip(*rows), layout.numerals(), _mark_widths(layout)):
        texts = [own + pad(marks, len(gap) + hanging, right=False) for own, gap, marks in cells]
        width = max(map(text_width, texts))
        columns.append([pad(own, width, right=bool(numerals)) for own in texts])
    header, *lines = ("  ".join(row) for row in zip(*columns))
    rule = "-" * text_width(header)
    for position in reversed(layout.rules):
        lines.insert(position, rule)
    return [line.rstrip() for line in (header, rule, *lines, rule, *layout.notes)]


def markdown(layout: Layout) -> str:
    from tabulate import tabulate

    def shown(cell: str) -> str:
        if isinstance(cell, Numeral):
            return cell.replace("*", r"\*")
        return _MARKDOWN_SIGNS.sub(r"\\\g<0>", cell)

    rows = [list(map(shown, row)) for row in layout.rows]
    sides = ["right" if numerals else "left" for numerals in layout.numerals()]
    header = list(map(shown, layout.header))
    table = tabulate(rows, header, "pipe", disable_numparse=True, colalign=sides)
    # A note that begins with a plus sign would be read as a list.
    notes = [re.sub(r"^[-+]", r"\\\g<0>", shown(note)) for note in layout.notes]
    return "\n\n".join([table, *notes]) + "\n"


def html_table(layout: Layout) -> str:
    styles = [
        f"text-align:{'right' if numerals else 'left'};padding:.15em {0.6 + hanging / 2}em .15em .6em"
        for numerals, hanging in zip(layout.numerals(), _mark_widths(layout))
    ]
    header = (f'<th style="{s}">{escape(name)}</th>' for name, s in zip(layout.header, styles))
    lines = [f'<thead><tr style="border-bottom:{_RULE}">{"".join(header)}</tr></thead>']
    for i, cells in enumerate(_aligned(layout)):
        line = f'<tr style="border-top:{_RULE}">' if i in layout.rules else "<tr>"
        for (own, gap, marks), style in zip(cells, styles):
            # A digit is 1ch wide, and a point about half of that.
            room = len(gap) - gap.count(".") / 2
            line += f'<td style="{style}">{escape(own)}'
            if gap or marks:
                line += f'<span style="display:inline-block;width:{room}ch">{escape(marks)}</span>'
            line += "</td>"
        lines.append(line + "</tr>")
    style = (
        "border-collapse:collapse;white-space:nowrap;border-top:2px solid;border-bottom:2px solid"
    )
    return "\n".join([f'<table style="{style}">', *lines, "</table>", html.notes(layout.notes)])


def html_page(layout: Layout) -> str:
    head = '<!DOCTYPE html>\n<meta charset="utf-8">\n<title>Table</title>\n'
    return head + html.page("", html_table(layout)) + "\n"


def latex(layout: Layout) -> str:
    """A `tabular` to `\\input`, which needs booktabs and nothing else."""
    sides = ""
    for numerals, hanging in zip(layout.numerals(), _mark_widths(layout)):
        sides += "r" if numerals else "l"
        if hanging:
            sides += rf"@{{\hspace{{{1 + hanging / 2:g}em}}}}"
    lines = [r"% Needs \usepackage{booktabs}", rf"\begin{{tabular}}{{{sides}}}", r"\toprule"]
    lines += [" & ".join(map(_latex_text, layout.header)) + r" \\", r"\midrule"]
    for i, (row, cells) in enumerate(zip(layout.rows, _aligned(layout))):
        if i in layout.rules:
            lines.append(r"\midrule")
        texts = [
            _latex_numeral(*parts) if isinstance(cell, Numeral) else _latex_text(cell)
            for cell, parts in zip(row, cells)
        ]
        lines.append(" & ".join(texts) + r" \\")
    lines += [r"\bottomrule", r"\end{tabular}"]
    # Inside the tabular, a long note would stretch its last column.
    lines += [rf"\par\smallskip{{\footnotesize {_latex_text(note)}\par}}" for note in layout.notes]
    return "\n".join(lines) + "\n"


def _latex_text(label: str) -> str:
    from pylatexenc.latexencode import unicode_to_latex

    code = unicode_to_latex(label, unknown_char_warning=False)
    code = code.replace("|", r"\textbar{}").replace("--", "-{}-")
    code = code.replace(r"{\texttwosuperior}", r"\textsuperscript{2}")  # the text's own font
    # The line break before a row would take either of these for its own argument.
    return "{}" + code if code.startswith(("[", "*")) else code


def _latex_numeral(number: str, gap: str, marks: str) -> str:
    code = re.sub(r"(?<!e)-|<", r"$\g<0>$", number)
    if code.startswith("["):
        code = "{}" + code
    if marks:
        code += rf"\rlap{{{_latex_text(marks).removeprefix('{}')}}}"
    return code + rf"\phantom{{{gap}}}" if gap else code


def word(layout: Layout) -> bytes:
    """A real table with three rules. Numbers line up on a decimal tab, so that they can be edited."""
    import docx
    from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls
    from docx.shared import Pt

    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    rows = [layout.header, *layout.rows]
    tails = [  # what follows the decimal tab
        _widest(cell.parts().decimals + cell.parts().marks for cell in column)
        for column in layout.numerals()
    ]
    lengths = [
        3
        + max(len(c.parts().whole) + tail if isinstance(c, Numeral) else text_width(c) for c in own)
        for own, tail in zip(zip(*rows), tails)
    ]
    # A wide table gets smaller type, down to 6 points, to fit between the margins.
    section = document.sections[0]
    section.left_margin = section.right_margin = Pt(72)
    scale = max(0.6, min(1, 468 / (_CHARACTER * sum(lengths))))
    character = _CHARACTER * scale
    style = document.styles["Normal"]
    style.font.size = Pt(int(20 * scale) / 2)
    style.paragraph_format.space_before = style.paragraph_format.space_after = Pt(1)

    table = document.add_table(len(rows), len(layout.header))
    table.autofit = False
    for column, length in zip(table.columns, lengths):
        column.width = Pt(character * length)
    has_numerals = list(map(bool, layout.numerals()))
    ruled = {0, 1, *(position + 1 for position in layout.rules)}
    for i, (row, texts) in enumerate(zip(table.rows, rows)):
        sides = ["top"] if i in ruled else []
        if i == len(layout.rows):
            sides.append("bottom")
        borders = "".join(f'<w:{side} w:val="single" w:sz="6"/>' for side in sides)
        for cell, own, length, tail, numeric in zip(row.cells, texts, lengths, tails, has_numerals):
            cell.width = Pt(character * length)
            if borders:
                xml = f"<w:tcBorders {nsdecls('w')}>{borders}</w:tcBorders>"
                cell._tc.get_or_add_tcPr().append(parse_xml(xml))
            paragraph = cell.paragraphs[0]
            paragraph.add_run(own)
            if isinstance(own, Numeral) and not own.startswith("["):
                point = Pt(character * (length - 2 - tail))
                paragraph.paragraph_format.tab_stops.add_tab_stop(point, WD_TAB_ALIGNMENT.DECIMAL)
            elif numeric:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    for note in layout.notes:
        document.add_paragraph(note)
    document.save(saved := io.BytesIO())
    return saved.getvalue()
