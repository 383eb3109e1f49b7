# Agniel, Hejblum, Thiébaut and Parast, Biostatistics 24(4), with the paper's own settings:
# see docs/surrogates.md.
name: surrogates
seed: 1
replicates: 1000
replicates_per_job: 25

scenarios:
  set1-n{n}-sd{noise_sd}:
    simulate: {generator: markers_linear, n: [100, 500], noise_sd: [0.1, 0.5]}
  set2-p{markers}-delta{residual_effect}:
    simulate:
      generator: markers_interacting
      n: 500
      markers: [50, 100, 500]
      residual_effect: [1.8, 0.225]
  set3-n{n}:
    simulate: {generator: markers_nonlinear, n: [50, 200]}
  set4-n{n}-p{markers}-zeta{interaction}:
    simulate:
      generator: markers_downstream
      n: [100, 1000]
      markers: [1, 10, 50]
      interaction: [1, 10]

estimators:
  dr-sl:
    method: dr_surrogate
    outcome_library:
      - mean
      - glm
      - &lasso {lasso: {solver: active_set}}  # much the quicker on such correlated markers
      - {ridge: {min_penalty: 1, max_penalty: 20}}
      - svm
      - &forest {random_forest: {trees: 500, mtry: sqrt}}
    treatment_library: [mean, glm, *lasso, lda, qda, svm, *forest]
    folds: 10
    bound: 0.01
  dr-lasso:
    method: dr_surrogate
    library: relaxed_lasso
    # The authors' code fits both scores by least squares.
    treatment_library: {relaxed_lasso: {logistic: false}}
    bound: 0.01
  freedman: {method: freedman, scenarios: &compared ["set1-*", "set2-*", "set3-*"]}
  hima: {method: hima, scenarios: *compared}

report:
  published: surrogates_published.csv
  citation: >-
    Agniel, Hejblum, Thiébaut and Parast, "Doubly robust evaluation of high-dimensional surrogate
    markers", Biostatistics 24(4):985-999
  tables:
    set1:
      <<: &layout
        estimand: proportion_explained
        columns: measures
        measures:
          - {measure: median_estimate, label: Median, digits: 2}
          - {measure: lower_quantile, label: 2.5%, digits: 2}
          - {measure: upper_quantile, label: 97.5%, digits: 2}
          - {measure: median_absolute_error, label: Median deviation, digits: 3}
          - {measure: coverage, label: Coverage %, scale: 100, digits: 0}
          - {measure: median_half_length, label: Half-length, digits: 2}
          - {measure: failure_rate, label: Failed %, scale: 100, digits: 0}
          - {diagnostic: share_clipped, label: Propensities clipped %, scale: 100, digits: 0}
          - diagnostic: surrogate_share_clipped
            label: Surrogate scores clipped %
            scale: 100
            digits: 0
      title: The proportion explained in the linear design
      scenarios: ["set1-*"]
      note: >-
        Deviations are from the truth, and the half-length is a median. Which setting each
        published figure belongs to is our inference.
    set2: {<<: *layout, title: The proportion explained with interactions, scenarios: ["set2-*"]}
    set3: {<<: *layout, title: The proportion explained in a non-linear trial, scenarios: ["set3-*"]}
    set4:
      <<: *layout
      title: The proportion explained by a marker downstream of the mediator
      scenarios: ["set4-*"]
  figures:
    "2":
      kind: estimates
      title: Estimates of the proportion explained in the linear design
      scenarios: ["set1-*"]
      estimand: proportion_explained
