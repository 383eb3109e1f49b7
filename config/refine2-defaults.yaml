# REFINE2's scenarios under plasmode's defaults: treatment redrawn in each replicate, copies of a
# person kept in one fold, five Super Learner folds, unclipped weights, R's tmle's bound and update.
name: refine2-defaults
seed: 1
replicates: 100
replicates_per_job: 10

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
  crude: {method: crude}
  oracle: {method: oracle}
  ipw: {method: ipw, scenarios: &main [A.cor, A.no.int, A.less.1st, "B*", "C.*", parametric]}
  gcomp: {method: gcomp, scenarios: *main}
  aipw-smooth: {method: aipw, library: smooth, scenarios: *main}
  tmle-smooth: {method: tmle, library: smooth, scenarios: *main}
  dc-aipw-smooth: {method: aipw, library: smooth, crossfit: double}
  dc-tmle-smooth: {method: tmle, library: smooth, crossfit: double}
  aipw-nonsmooth: {method: aipw, library: nonsmooth, scenarios: *main}
  tmle-nonsmooth: {method: tmle, library: nonsmooth, scenarios: *main}
  dc-aipw-nonsmooth: {method: aipw, library: nonsmooth, crossfit: double, scenarios: *main}
  dc-tmle-nonsmooth: {method: tmle, library: nonsmooth, crossfit: double, scenarios: *main}
