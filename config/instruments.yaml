# John, Abrams, Brightling and Sheehan (2019). docs/instruments.md gives the cost and the results.
name: instruments
seed: 1
replicates: 200
replicates_per_job: 100

scenarios:
  baseline-n{n}:
    simulate: &baseline
      generator: copd
      n: [2000, 20000, 200000]
      # The paper states a variance of 10, but its tables need none.
      noise_sd: 0
  invalid-n{n}:
    simulate: {<<: *baseline, direct_effect: 0.5}
  stated-baseline-n{n}:
    simulate: {<<: *baseline, noise_sd: &stated 3.1622776601683795}
  stated-invalid-n{n}:
    simulate: {<<: *baseline, noise_sd: *stated, direct_effect: 0.5}
  strength{instrument_strength}-effect{effect}-n{n}:
    simulate:
      <<: *baseline
      instrument_strength: [0.1, 0.3, 0.5, 0.8, 1]
      effect: [0.5, 1, 2, 3, 5]
  unconfounded-strength{instrument_strength}-n{n}:
    simulate:
      <<: *baseline
      instrument_strength: [0.1, 0.3, 0.5]
      hidden_confounder: {treatment: 0, outcome: 1}
  confounding{treatment}x{outcome}-strength{instrument_strength}-n{n}:
    simulate:
      <<: *baseline
      instrument_strength: [0.1, 0.5, 0.8]
      hidden_confounder: {treatment: [0.1, 0.3, 0.5, 0.8], outcome: [1, 5, 10]}
  direct{direct_effect}-strength{instrument_strength}-n{n}:
    simulate: &direct
      <<: *baseline
      direct_effect: [0.1, 0.3, 0.5, 1]
      instrument_strength: [0.1, 0.5]
  direct{direct_effect}-confounded-strength{instrument_strength}-n{n}:
    simulate: {<<: *direct, hidden_confounder: {treatment: 0.8, outcome: 10}}

estimators:
  ols: {method: ols, se: classical}
  iptw: {method: iptw, se: hc0}
  stratified: {method: stratified, se: hc0}
  2sls: {method: 2sls, adjust: false, se: hc0}
  2sls-adjusted: {method: 2sls, se: hc0}

report:
  citation: >-
    John, Abrams, Brightling and Sheehan (2019). Assessing causal treatment effect estimation when
    using large observational datasets. BMC Medical Research Methodology 19:207.
  published: instruments_published.csv
  tables:
    "3": &table
      title: The baseline scenario
      scenarios: baseline-n*
      columns: measures
      group_by: estimator
      measures:
        - {measure: mean_estimate, label: Estimate, spread: true, digits: 2}
        - {measure: bias, spread: true, digits: 2}
        - {measure: mse_plus_variance, label: Paper's MSE, spread: true, digits: 2}
        - {measure: mse, digits: 2}
        - {measure: mean_z, label: Z, spread: true, digits: 2}
        - {measure: coverage, label: Coverage %, scale: 100, digits: 1}
        - {measure: power, label: Power %, scale: 100, digits: 1}
      note: >-
        The paper prints one block for regression and IPTW, and none for stratification.
        Its MSE counts the variance twice.
    "4": {<<: *table, title: An instrument with a direct effect of 0.5, scenarios: invalid-n*}
    3-stated:
      <<: *table
      title: The baseline scenario with the noise as stated, a variance of 10
      scenarios: stated-baseline-n*
    4-stated:
      <<: *table
      title: A direct effect of 0.5 with the noise as stated
      scenarios: stated-invalid-n*
    weak:
      title: A weak instrument
      scenarios: strength0.1-effect3-n*
      estimators: [2sls, 2sls-adjusted]
      columns: measures
      group_by: estimator
      measures:
        - {diagnostic: first_stage_f, label: Mean F, digits: 2}
        - {measure: median_estimate, digits: 2}
        - {measure: iqr, digits: 2}
        - {measure: coverage, label: Coverage %, scale: 100, digits: 1}
        - {measure: power, label: Power %, scale: 100, digits: 1}
      note: With one instrument 2SLS has no finite mean, so medians are shown.
    e-values:
      title: Mean E-values in the baseline scenario
      scenarios: baseline-n*
      estimators: [ols, iptw, stratified]
      columns: measures
      group_by: estimator
      measures:
        - {diagnostic: e_value, label: Estimate, digits: 2}
        - {diagnostic: e_value_interval, label: Interval, digits: 2}
  figures:
    "2":
      kind: intervals
      title: Adjusted 2SLS by the instrument's strength
      estimators: [2sls-adjusted]
      columns: &strengths [Strength 0.1, Strength 0.3, Strength 0.5]
      rows:
        Effect 3, N = 20,000:
          [strength0.1-effect3-n20000, strength0.3-effect3-n20000, strength0.5-effect3-n20000]
        Effect 3, N = 200,000:
          [strength0.1-effect3-n200000, strength0.3-effect3-n200000, strength0.5-effect3-n200000]
        Effect 1, N = 20,000:
          [strength0.1-effect1-n20000, strength0.3-effect1-n20000, strength0.5-effect1-n20000]
        Effect 1, N = 200,000:
          [strength0.1-effect1-n200000, strength0.3-effect1-n200000, strength0.5-effect1-n200000]
    "3":
      kind: intervals
      title: No hidden confounding, N = 20,000
      columns: *strengths
      rows:
        Regression:
          estimator: ols
          scenarios: &unconfounded
            - unconfounded-strength0.1-n20000
            - unconfounded-strength0.3-n20000
            - unconfounded-strength0.5-n20000
        2SLS: {estimator: 2sls, scenarios: *unconfounded}
    "4":
      kind: intervals
      title: Adjusted 2SLS by the hidden confounder's effects on treatment and outcome
      estimators: [2sls-adjusted]
      columns: [0.1 and 1, 0.5 and 5, 0.8 and 10]
      rows:
        Strength 0.5, N = 20,000:
          - confounding0.1x1-strength0.5-n20000
          - confounding0.5x5-strength0.5-n20000
          - confounding0.8x10-strength0.5-n20000
        Strength 0.5, N = 200,000:
          - confounding0.1x1-strength0.5-n200000
          - confounding0.5x5-strength0.5-n200000
          - confounding0.8x10-strength0.5-n200000
        Strength 0.1, N = 20,000:
          - confounding0.1x1-strength0.1-n20000
          - confounding0.5x5-strength0.1-n20000
          - confounding0.8x10-strength0.1-n20000
        Strength 0.1, N = 200,000:
          - confounding0.1x1-strength0.1-n200000
          - confounding0.5x5-strength0.1-n200000
          - confounding0.8x10-strength0.1-n200000
