"""Any CSV file or workbook as a header, numbers and dates. Logs and the trainer's records both use it."""
