"""The report, the client's copy, the workbook and the rating page."""
