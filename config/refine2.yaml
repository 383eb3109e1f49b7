# Meng and Huang's REFINE2 (arXiv 2105.13148), with the paper's own settings: see docs/refine2.md.
# One job per scenario, replicate and estimator. For the same numbers much sooner, add
# --config replicates_per_job=10
name: refine2
seed: 1
replicates: 100

data:
  dataset: refine2
  treatment: A
  outcome: Y

scenarios:
  A.cor:
    simulate: &A
      treatment_model: A ~ (VAR_1 + VAR_2 + VAR_5 + VAR_18 + VAR_217)^2 + VAR_1..VAR_40
      outcome_model: Y ~ A + (VAR_1 + VAR_2 + VAR_5 + VAR_18 + VAR_217)^2 + VAR_1..VAR_40
      effect: 6.6
      treatment: fixed
  A.no.int:
    simulate: *A
    estimate:
      treatment_model: A ~ VAR_1..VAR_40 + VAR_217
      outcome_model: Y ~ A + VAR_1..VAR_40 + VAR_217
  A.less.1st:
    simulate: *A
    estimate: &ten-more
      treatment_model: >-
        A ~ (VAR_1 + VAR_2 + VAR_5 + VAR_18 + VAR_217)^2
        + VAR_4 + VAR_7 + VAR_9 + VAR_16 + VAR_17 + VAR_27 + VAR_28 + VAR_31 + VAR_34 + VAR_39
      outcome_model: >-
        Y ~ A + (VAR_1 + VAR_2 + VAR_5 + VAR_18 + VAR_217)^2
        + VAR_4 + VAR_7 + VAR_9 + VAR_16 + VAR_17 + VAR_27 + VAR_28 + VAR_31 + VAR_34 + VAR_39
  B.cor:
    simulate: &B
      <<: *ten-more
      effect: 6.6
      treatment: fixed
  B:
    simulate: *B
    estimate:
      treatment_model: A ~ (VAR_1 + VAR_2 + VAR_5 + VAR_18 + VAR_217)^2 + VAR_1..VAR_40
      outcome_model: Y ~ A + (VAR_1 + VAR_2 + VAR_5 + VAR_18 + VAR_217)^2 + VAR_1..VAR_40
  C.cor:
    simulate: &C
      treatment_model: A ~ (VAR_1 + VAR_2 + VAR_5 + VAR_18 + VAR_217)^2
      outcome_model: Y ~ (A + VAR_1 + VAR_2 + VAR_5 + VAR_18 + VAR_217)^2
      effect: 6.6
      treatment: fixed
      coefficients:  # Table 10's, which rest on a draw of treatment that cannot be recovered
        outcome_model:
          {"A:VAR_1": -1.37, "A:VAR_2": 0.41, "A:VAR_5": -1.89, "A:VAR_18": 0.04, "A:VAR_217": 1.24}
  C.part:
    simulate: *C
    estimate:
      outcome_model: Y ~ A + (VAR_1 + VAR_2 + VAR_5 + VAR_18 + VAR_217)^2 + A:VAR_1 + A:VAR_217
  C.bad:
    simulate: *C
    estimate:
      outcome_model: Y ~ A + (VAR_1 + VAR_2 + VAR_5 + VAR_18 + VAR_217)^2
  A.331:
    simulate:
      <<: *A
      treatment_model: A ~ (VAR_1 + VAR_2 + VAR_5 + VAR_18 + VAR_217)^2 + VAR_1..VAR_331
      outcome_model: Y ~ A + (VAR_1 + VAR_2 + VAR_5 + VAR_18 + VAR_217)^2 + VAR_1..VAR_331
      penalised: true  # unpenalised, these terms separate the arms
  parametric:
    simulate:
      generator: parametric
      n: 600
      variables:
        W1: normal(0, 1)
        W2: normal(W1 + 2, 2)
        W3: normal(2, abs(2 * W2))
        W4: normal(W2^2 + 2 * W3, abs(W1))
        W5: normal(W3 * W4, abs(W2 - W1))
      propensity: plogis(W1 + W2 / 20 + W3 / 50 + W4 / 200 + W5 / 5000)
      outcome_mean: >-
        6.6 * A + 10 * W1 + 0.5 * W2^2 + 0.66 * W3 + 0.25 * W4 + 0.01 * W3 * W4 + 8 * log(abs(W5))
      noise_sd: 4
    estimate:
      treatment_model: A ~ W1..W5
      outcome_model: Y ~ A + W1..W5

estimators:
  ipw:
    method: ipw
    truncate: 5
    scenarios: &main [A.cor, A.no.int, A.less.1st, "B*", "C.*", parametric]

  aipw-smooth: &aipw
    method: aipw
    library: smooth
    # As SuperLearner calls it, R's polymars fails to prune its splines; penalty 0 does likewise.
    outcome_library: [glm, lasso, &unpruned {mars: {penalty: 0}}]
    folds: 2
    fold_by: row  # copies of one person can land in different folds
    bound: 0
    scenarios: *main
  tmle-smooth: &tmle {<<: *aipw, method: tmle, bound: 0.025, targeting: single}
  dc-aipw-smooth: &dc-aipw
    {<<: *aipw, bound: 0.025, crossfit: double, features: variables, scenarios: ["*"]}
  dc-tmle-smooth: &dc-tmle {<<: *dc-aipw, method: tmle, targeting: single}

  aipw-nonsmooth:
    <<:
      - &trees  # The paper's text names only the forest and xgboost; its code has two more.
        library: [nonsmooth, glm, mars]
        outcome_library: [nonsmooth, glm, *unpruned]
      - *aipw
  tmle-nonsmooth: {<<: [*trees, *tmle]}
  dc-aipw-nonsmooth: {<<: [*trees, *dc-aipw], scenarios: *main}
  dc-tmle-nonsmooth: {<<: [*trees, *dc-tmle], scenarios: *main}

  # Table 3
  aipw-all-folds2:
    <<:
      - &all
        library: all
        outcome_library: [nonsmooth, glm, lasso, *unpruned]
        scenarios: [A.cor]
      - *aipw
  tmle-all-folds2: {<<: [*all, *tmle]}
  dc-aipw-all-folds2: {<<: [*all, *dc-aipw]}
  dc-tmle-all-folds2: {<<: [*all, *dc-tmle]}
  aipw-all-folds10: {<<: [*all, *aipw], folds: 10}
  tmle-all-folds10: {<<: [*all, *tmle], folds: 10}
  dc-aipw-all-folds10: {<<: [*all, *dc-aipw], folds: 10}
  dc-tmle-all-folds10: {<<: [*all, *dc-tmle], folds: 10}

  # Table 7
  dc-aipw-smooth-repeats5: {<<: *dc-aipw, repeats: 5, scenarios: [A.cor]}
  dc-tmle-smooth-repeats5: {<<: *dc-tmle, repeats: 5, scenarios: [A.cor]}
  dc-aipw-nonsmooth-repeats5: {<<: [*trees, *dc-aipw], repeats: 5, scenarios: [A.cor]}
  dc-tmle-nonsmooth-repeats5: {<<: [*trees, *dc-tmle], repeats: 5, scenarios: [A.cor]}
  dc-aipw-smooth-repeats10: {<<: *dc-aipw, repeats: 10, scenarios: [A.cor]}
  dc-tmle-smooth-repeats10: {<<: *dc-tmle, repeats: 10, scenarios: [A.cor]}
  dc-aipw-nonsmooth-repeats10: {<<: [*trees, *dc-aipw], repeats: 10, scenarios: [A.cor]}
  dc-tmle-nonsmooth-repeats10: {<<: [*trees, *dc-tmle], repeats: 10, scenarios: [A.cor]}
  dc-aipw-smooth-repeats20: {<<: *dc-aipw, repeats: 20, scenarios: [A.cor]}
  dc-tmle-smooth-repeats20: {<<: *dc-tmle, repeats: 20, scenarios: [A.cor]}
  dc-aipw-nonsmooth-repeats20: {<<: [*trees, *dc-aipw], repeats: 20, scenarios: [A.cor]}
  dc-tmle-nonsmooth-repeats20: {<<: [*trees, *dc-tmle], repeats: 20, scenarios: [A.cor]}

report:
  published: refine2_published.csv
  citation: >-
    Meng and Huang, "REFINE2: A tool to evaluate real-world performance of machine-learning based
    effect estimators for molecular and clinical studies", arXiv 2105.13148
  tables:
    "1":
      title: The parametric design
      scenarios: [parametric]
      estimators: &main-estimators
        [ipw, tmle-smooth, tmle-nonsmooth, aipw-smooth, aipw-nonsmooth,
         dc-tmle-smooth, dc-tmle-nonsmooth, dc-aipw-smooth, dc-aipw-nonsmooth]
      measures: &main-measures
        - {measure: median_bias, label: Bias x 100, scale: 100, digits: 2}
        - {measure: median_se, label: SE x 100, scale: 100, digits: 2}
        - {measure: coverage, digits: 2}
        - {measure: bvar_plus_squared_bias, published_as: mse, label: MSE, digits: 3}
        - {measure: bvar, digits: 3}
      note: &main-note >-
        Bias and SE are medians. BVar is the variance between replicates, and MSE is BVar plus
        the squared mean bias; the paper gives these two to two decimals.
    "2":
      title: Scenario A
      scenarios: [A.cor, A.no.int, A.less.1st]
      estimators: *main-estimators
      measures: *main-measures
      note: *main-note
    "3":
      title: All five learners, with 2 and 10 Super Learner folds
      scenarios: [A.cor]
      estimators:
        [tmle-all-folds2, aipw-all-folds2, dc-tmle-all-folds2, dc-aipw-all-folds2,
         tmle-all-folds10, aipw-all-folds10, dc-tmle-all-folds10, dc-aipw-all-folds10]
      measures: *main-measures
      note: *main-note
    "4":
      title: Scenario B
      scenarios: [B.cor, B]
      estimators: *main-estimators
      measures: *main-measures
      note: *main-note
    "5":
      title: Scenario C
      scenarios: [C.bad, C.part, C.cor]
      estimators: &doubly-robust
        [tmle-smooth, tmle-nonsmooth, aipw-smooth, aipw-nonsmooth,
         dc-tmle-smooth, dc-tmle-nonsmooth, dc-aipw-smooth, dc-aipw-nonsmooth]
      measures: *main-measures
      note: *main-note
    "6":
      title: Median seconds for one estimate
      scenarios: [A.cor, A.less.1st, A.no.int, C.bad, C.part, C.cor]
      estimators: *main-estimators
      measures: [{measure: median_seconds, label: Seconds, digits: 2}]
      note: Ours are CPU seconds; the published times are from the authors' server.
    "7":
      title: Double cross-fit with 5, 10 and 20 repeats
      scenarios: [A.cor]
      columns: measures
      estimators:
        [dc-tmle-smooth-repeats5, dc-tmle-nonsmooth-repeats5,
         dc-aipw-smooth-repeats5, dc-aipw-nonsmooth-repeats5,
         dc-tmle-smooth-repeats10, dc-tmle-nonsmooth-repeats10,
         dc-aipw-smooth-repeats10, dc-aipw-nonsmooth-repeats10,
         dc-tmle-smooth-repeats20, dc-tmle-nonsmooth-repeats20,
         dc-aipw-smooth-repeats20, dc-aipw-nonsmooth-repeats20]
      measures:
        - {measure: median_bias, label: Bias x 100, scale: 100, digits: 2}
        - {measure: median_se, label: SE, digits: 2}
        - {measure: coverage, digits: 2}
        - {measure: bvar, digits: 2}
        - {measure: median_seconds, label: Seconds, digits: 2}
      note: Bias, SE and seconds are medians.
    "8":
      title: Generating coefficients of scenario A
      kind: coefficients
      scenarios: [A.cor]
      note: &coefficients-note >-
        The paper fitted its outcome model against one simulated draw of treatment, and ours is
        fitted against the real treatment, so the two cannot match exactly.
    "9":
      title: Generating coefficients of scenario B
      kind: coefficients
      scenarios: [B.cor]
      note: *coefficients-note
    "10":
      title: Generating coefficients of scenario C
      kind: coefficients
      scenarios: [C.cor]
      note: *coefficients-note
    sensitivity:
      title: Scenario A with all 331 covariates
      scenarios: [A.331]
      estimators: [dc-tmle-smooth, dc-aipw-smooth]
      measures: *main-measures
      note: >-
        The paper gives these in its text, the bias as a percentage of 6.6. Our treatment model
        is penalised, so other numbers are to be expected.
  figures:
    "1": {title: Error and coverage in A.no.int, scenarios: [A.no.int], estimators: *main-estimators}
    "2": {title: Error and coverage in B, scenarios: [B], estimators: *main-estimators}
    "3": {title: Error and coverage in C.bad, scenarios: [C.bad], estimators: *doubly-robust}
    "5": {kind: correlations}
    "6": {kind: coefficients, scenarios: [A.cor, B.cor, C.cor]}
