"""The data that the tiers above hand to each other: arguments, plans, stages, cache entries and traces."""
