"""Objects and archives: which ones a link reads, and what they hold."""
