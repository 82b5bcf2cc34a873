# Wang and Rekaya 2010: outlier genes among the node-positive breast tumours, then the classes that they define.
# It expects unlogged intensities, and a sheet whose column `group` holds LN+ and LN-.
out: results
analyses:
  outlier-genes:
    command: outliers
    expression: data/intensities.tsv
    samples: data/nodes.tsv
    group: group
    case: LN+
    control: LN-
    preprocess: quantile,drop-low:10:20,floor:1,log2
    statistic: lsoss,t,copa,os,ort,most
    # The paper used 100 permutations. The default method resolves far smaller p-values.
  classes:
    command: subtypes
    outliers: outlier-genes
    model: tree
    statistic: lsoss
    max_p: 0.05
    bootstraps: 5000
