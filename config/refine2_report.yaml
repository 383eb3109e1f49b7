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
        The outcome model is fitted against one simulated draw of treatment, so it cannot match
        the paper's exactly.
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
  figures:
    "1": {title: Error and coverage in A.no.int, scenarios: [A.no.int], estimators: *main-estimators}
    "2": {title: Error and coverage in B, scenarios: [B], estimators: *main-estimators}
    "3": {title: Error and coverage in C.bad, scenarios: [C.bad], estimators: *doubly-robust}
    "5": {kind: correlations}
    "6": {kind: coefficients, scenarios: [A.cor, B.cor, C.cor]}
