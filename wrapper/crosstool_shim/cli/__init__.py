"""Commands for people, and the files written for build systems. A compile imports none of this."""
