"""Files in and out: tables, reference files, notes and reports."""
