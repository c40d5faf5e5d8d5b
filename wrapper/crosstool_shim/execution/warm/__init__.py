"""Warm compilers: parked front ends and precompiled headers, which let a stage skip the headers of its text."""
