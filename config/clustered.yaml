# Du et al. (2025, doi:10.1002/pds.70257), with the paper's own settings: see docs/clustered.md.
name: clustered
seed: 1
replicates: 100
replicates_per_job: 25

scenarios:
  m10-or{odds_ratio}:
    simulate: &simulate
      generator: two_level
      clusters: 10
      cluster_size: 1000
      odds_ratio: [1.01, 1.25, 1.5, 2.5]
    estimate: &estimate
      # Only cf-ps uses z1:z2. The forests take every variable of both formulas.
      treatment_model: A ~ x1 + x2 + x3 + x4 + x5 + z1 * z2
      outcome_model: Y ~ A + x1 + x2 + x3 + x4 + x5 + x6 + x7 + z1 + z2
  m50-or{odds_ratio}:
    simulate: {<<: *simulate, clusters: 50, cluster_size: 200}
    estimate: *estimate
  m100-or{odds_ratio}:
    simulate: {<<: *simulate, clusters: 100, cluster_size: 100}
    estimate: *estimate
  m200-or{odds_ratio}:
    simulate: {<<: *simulate, clusters: 200, cluster_size: 50}
    estimate: *estimate
  m500-or{odds_ratio}:
    simulate: {<<: *simulate, clusters: 500, cluster_size: 20}
    estimate: *estimate

estimators:
  iptw: &iptw
    method: mixed_iptw
    features: variables
    propensity: pooled
    likelihood: lme4
    se: hessian
    estimand: conditional_log_or
  iptw-exact:
    <<: *iptw
    likelihood: exact
    estimand: [conditional_log_or, within_cluster_log_or]
  cf: &cf
    method: causal_forest
    trees: 100
    centring_trees: 100
    centring_pairs: true
    clusters: ignore
    ratios: plug_in
    bound: 0
    estimand: [log_or, ate]
  cf-cluster: {<<: *cf, clusters: units}
  cf-ps: {<<: *cf, treatment_library: glm}

  # Not in the paper: weighting as we do it by default, and our default odds ratio from its forests.
  iptw-defaults: {method: mixed_iptw, features: variables}
  cf-dr: &cf-dr
    method: causal_forest
    trees: 100
    centring_trees: 100
    centring_pairs: true
    clusters: ignore
    estimand: log_or
  cf-cluster-dr: {<<: *cf-dr, clusters: units}

report:
  published: clustered_published.csv
  citation: >-
    Du, Johnston, Coplan, Strauss, Khalid and Prieto-Alhambra (2025),
    Pharmacoepidemiology and Drug Safety 34, doi:10.1002/pds.70257
  tables:
    paper:
      title: The paper's measures, against the conditional log odds ratio
      estimators: [iptw, iptw-exact, cf, cf-cluster, cf-ps]
      estimand: [log_or, conditional_log_or]
      truth: conditional_log_or
      measures:
        - {measure: relative_error, label: '"Relative bias" %', scale: 100, digits: 1}
        - {measure: relative_bias, label: Signed bias %, scale: 100, digits: 1}
        - {measure: empirical_se, digits: 3}
        - {measure: coverage, digits: 2}
      note: >-
        The paper's "relative bias" is the mean absolute error as a share of 0.4055, so it counts
        noise too. The forests' intervals use an approximate SE, where the paper bootstraps.
    own:
      title: Each log odds ratio against its own truth
      estimators: [iptw-exact, iptw-defaults, cf, cf-cluster, cf-ps, cf-dr, cf-cluster-dr]
      estimand: [log_or, within_cluster_log_or]
      measures: &own-measures
        - {measure: bias, digits: 3}
        - {measure: empirical_se, digits: 3}
        - {measure: model_se, digits: 3}
        - {measure: coverage, digits: 2}
        - {measure: bias_eliminated_coverage, digits: 2}
    risk-difference:
      title: The forests' doubly robust risk difference
      estimators: [cf, cf-cluster, cf-ps]
      estimand: ate
      measures: *own-measures
  figures:
    estimates:
      title: Log odds ratios
      kind: estimates
      scenarios: [m10-or1.25, m10-or1.5, m50-or1.25, m500-or2.5]
      estimators: [iptw, iptw-exact, cf, cf-cluster, cf-ps]
      estimand: [log_or, conditional_log_or]
