"""One module for each part of the console. A page gathers results and hands them to its template."""
