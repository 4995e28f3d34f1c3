"""Cutting a text as an import would."""

from engram.sources.sections import extract
from engram.sources.source import Source, kind_of
from engram.text import normalised


def extracted(file, text):
    return extract(Source(file, kind_of(file), normalised(text)))


def cut(file, text):
    return [section.candidate for section in extracted(file, text).sections]
