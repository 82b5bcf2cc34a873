"""The options of a sample sheet."""

from pydantic import Field

from distperm.options.base import OneOrMore, Options


class SheetOptions(Options):
    """Where the sheet is, and how it is read."""

    samples: OneOrMore = Field(None, description="Sample sheet. Several are joined.")
