"""The cache's folder: sealed files, their size limit, counters, locks and the journal."""
