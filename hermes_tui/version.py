"""The release number, kept here because reading package metadata costs 40 ms."""

VERSION = "0.1.0"
