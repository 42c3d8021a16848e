"""Finished runs become tables, figures and a report. Nothing here trains or needs torch."""
