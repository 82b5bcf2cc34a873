"""The analyses, a folder each. The command line, configs and `open_result` know those that are listed here."""

from distperm.analyses import assign, cis, combine, enrich, explain, outliers, subtypes, trans

ANALYSES = {
    package.ANALYSIS.name: package.ANALYSIS
    for package in (assign, cis, combine, enrich, explain, outliers, subtypes, trans)
}
