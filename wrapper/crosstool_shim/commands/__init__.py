"""Commands for people. A compile imports none of them."""
