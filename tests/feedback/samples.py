"""What the tests of reading files share."""

import io

import xlsxwriter

LATE, WET = "The parcel came nine days late", "The box was wet through"


def xlsx(**sheets):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"default_date_format": "dd/mm/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(number, 0, row)
    return output.getvalue()


def notes(job):
    return " ".join([*job.notes, *job.plan["notes"]])
