"""Readers of the files that users bring. Every genotype format streams into the one store."""
