"""The works that a methods paragraph can cite, by the words that cite them."""

WORKS = {
    "Hautaniemi et al. 2002": (
        "A strategy for identifying putative causes of gene expression variation in human cancer. GENSIPS."
    ),
    "Wang and Rekaya 2010": "LSOSS: detection of cancer outlier differential gene expression. Biomarker Insights 5:69.",
    "Tomlins et al. 2005": (
        "Recurrent fusion of TMPRSS2 and ETS transcription factor genes in prostate cancer. Science 310:644."
    ),
    "Tibshirani and Hastie 2007": "Outlier sums for differential gene expression analysis. Biostatistics 8:2.",
    "Wu 2007": "Cancer outlier differential gene expression detection. Biostatistics 8:566.",
    "Lian 2008": "MOST: detecting cancer differential gene expression. Biostatistics 9:411.",
    "Besag and Clifford 1991": "Sequential Monte Carlo p-values. Biometrika 78:301.",
    "Benjamini and Hochberg 1995": "Controlling the false discovery rate. J R Stat Soc B 57:289.",
    "Benjamini and Yekutieli 2001": (
        "The control of the false discovery rate in multiple testing under dependency. Ann Stat 29:1165."
    ),
    "Heyse 2011": "A false discovery rate procedure for categorical data. In Recent Advances in Biostatistics.",
    "Döhler et al. 2018": "New FDR bounds for discrete and heterogeneous tests. Electron J Stat 12:1867.",
    "Walter et al. 2011": (
        "DiNAMIC: a method to identify recurrent DNA copy number aberrations in tumors. Bioinformatics 27:678."
    ),
    "Tian et al. 2005": (
        "Discovering statistically significant pathways in expression profiling studies. PNAS 102:13544."
    ),
    "Subramanian et al. 2005": (
        "Gene set enrichment analysis: a knowledge-based approach for interpreting genome-wide expression profiles. "
        "PNAS 102:15545."
    ),
    "Simes 1986": "An improved Bonferroni procedure for multiple tests of significance. Biometrika 73:751.",
    "Cochran 1954": "The combination of estimates from different experiments. Biometrics 10:101.",
    "Holm 1979": "A simple sequentially rejective multiple test procedure. Scand J Stat 6:65.",
    "Westfall and Young 1993": "Resampling-Based Multiple Testing. Wiley.",
}
