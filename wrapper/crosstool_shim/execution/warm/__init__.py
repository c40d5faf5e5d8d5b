"""Warm compilers: parked front ends, which let a stage skip the headers of its text."""
