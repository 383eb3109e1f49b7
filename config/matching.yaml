# Karim's comparison of propensity score models for matching (BMC Medical Research Methodology
# 2024, 24:167), on the right heart catheterization cohort: see docs/matching.md.
# The networks need the extra `deep`.
name: matching
seed: 1
replicates: 1000
replicates_per_job: 100

data:
  dataset: rhc-coded
  treatment: rhc
  outcome: dth30

scenarios:
  base-text:
    simulate: &text
      treatment_model: rhc ~ .
      outcome_model: >-  # as the paper's text describes it
        dth30 ~ . + exp(wtkilo1) + cos(aps1) + hrt1:meanbp1 + scoma1:hema1:sod1
        + I(age^2) + I(age^3) + I(pafi1^2)
      treatment: observed
      n: 3500
      prevalence: 0.3
      event_rate: 0.3
      effect: -0.35667494393873245  # log(0.7)
    estimate: &main-effects
      treatment_model: rhc ~ .
      outcome_model: dth30 ~ .
  base:
    simulate: &base
      <<: *text
      # As the author's scripts fit it. Remove this key to switch all five scenarios to the text's.
      outcome_model: >-
        dth30 ~ . - wtkilo1 - aps1 - scoma1 - hema1 - sod1
        + exp(wtkilo1) + cos(aps1) + hrt1:meanbp1 + scoma1:hema1:sod1
    estimate: *main-effects
  rare-exposure: {simulate: {<<: *base, prevalence: 0.05}, estimate: *main-effects}
  rare-outcome: {simulate: {<<: *base, event_rate: 0.05}, estimate: *main-effects}
  "null": {simulate: {<<: *base, effect: 0}, estimate: *main-effects}
  large: {simulate: {<<: *base, n: 5000}, estimate: *main-effects}

estimators:
  ps: &ps {method: matching, bound: 1.0e-8, ties: row_order}
  mars:
    <<: *ps
    library: &mars [{mars: {search: earth, least_squares: true}}]
    bound: 0.001  # least squares predicts outside (0, 1)
    scenarios: &five [base, rare-exposure, rare-outcome, "null", large]

  # The paper names dropout, the penalty, batch normalisation and He weights. Sizes and training
  # are our choice: the learners' defaults. The cohort is standardised already.
  dl: &dl
    <<: *ps
    library: &network [{network: {standardise: false}}]
    fold_by: row  # copies of one patient can be both trained on and held out
    scenarios: *five
  ae: {<<: *dl, library: &autoencoder [{autoencoder: {standardise: false}}]}
  dl-naive:
    <<: *dl
    library:
      - network: {standardise: false, dropout: 0, l2: 0, batch_norm: false, initial: glorot_uniform}
    scenarios: [base]
  ae-optimised:
    <<: *dl
    library:
      - autoencoder:
          {standardise: false, dropout: 0.3, l2: 0.01, batch_norm: true, initial: he_normal}
    scenarios: [base]

  # The real data only
  tmle-ps: &tmle
    method: tmle
    estimand: log_or
    treatment_library: glm
    outcome_library: [glm, {mars: {search: earth}}]
    bound: 0.025
    observed_only: true
    scenarios: [base]
  tmle-mars: {<<: *tmle, treatment_library: *mars}
  tmle-dl: {<<: *tmle, treatment_library: *network, fold_by: row}
  tmle-ae: {<<: *tmle, treatment_library: *autoencoder, fold_by: row}

report:
  published: matching_published.csv
  citation: >-
    Karim (2024), "Can supervised deep learning architecture outperform autoencoders in building
    propensity score models for matching?", BMC Medical Research Methodology 24:167
  tables:
    performance:
      title: The conditional log odds ratio, over all replicates
      scenarios: &all [base, rare-exposure, rare-outcome, "null", large, base-text]
      estimators: &matching [ps, mars, dl, ae, dl-naive, ae-optimised]
      columns: measures
      measures:
        - {measure: bias, digits: 3}
        - {measure: median_bias, digits: 3}
        - {measure: empirical_se, digits: 3}
        - {measure: mean_se, digits: 3}
        - {measure: mse, digits: 3}
        - {measure: coverage, digits: 3}
        - {measure: bias_eliminated_coverage, digits: 3}
        - {measure: flagged_rate, digits: 3}
      note: >-
        The networks' sizes and training are our choice, since the paper's text does not give them.
        A flagged fit is at or near separation, and a few of those can dominate a mean.
    unflagged:
      title: The same, without flagged replicates
      flagged: exclude
      scenarios: *all
      estimators: *matching
      columns: measures
      measures:
        - {measure: bias, digits: 3}
        - {measure: median_bias, digits: 3}
        - {measure: empirical_se, digits: 3}
        - {measure: mean_se, digits: 3}
        - {measure: mse, digits: 3}
        - {measure: coverage, digits: 3}
        - {measure: bias_eliminated_coverage, digits: 3}
    balance:
      title: Pairs and balance
      scenarios: *five
      estimators: *matching
      columns: measures
      measures:
        - {diagnostic: pairs, label: Pairs, digits: 0}
        - {diagnostic: share_treated_dropped, label: Exposed dropped %, scale: 100, digits: 1}
        - {diagnostic: largest_smd, label: Largest SMD, digits: 3}
        - {diagnostic: imbalanced_columns, label: Columns with SMD above 0.25, digits: 2}
    timing:
      title: Median seconds for one estimate
      scenarios: [base]
      estimators: *matching
      measures: [{measure: median_seconds, label: Seconds, digits: 3}]
      note: Ours are CPU seconds on one thread; the published times are from the author's machine.
  figures:
    love: {kind: balance, scenarios: [base], estimators: *matching}
    love-observed: {kind: balance, scenarios: [base], estimators: [ps, mars, dl, ae], observed: true}
    zip: {kind: zip, scenarios: *five, estimators: *matching}
