"""Ways to keep named files on a server. Each is imported only when it is used."""
